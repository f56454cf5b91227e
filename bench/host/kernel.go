package host

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/sqlbusrt/sqlbusrt/rt/tuning"
)

// models gives each preemption model the option that makes it a kernel's default.
var models = map[string]string{
	"none": "CONFIG_PREEMPT_NONE=y", "voluntary": "CONFIG_PREEMPT_VOLUNTARY=y",
	"lazy": "CONFIG_PREEMPT_LAZY=y", "full": "CONFIG_PREEMPT=y",
}

// preemption takes the model in force from the audit, and the kernel's default where the audit saw no choice.
func preemption(audit []tuning.Finding, config func() string) string {
	var found string
	if i := slices.IndexFunc(audit, func(f tuning.Finding) bool { return f.Check == "preemption" }); i >= 0 {
		found = strings.TrimPrefix(audit[i].Found, "dynamic, ")
	}
	if found == "PREEMPT_RT" {
		return "rt"
	}
	if models[found] != "" {
		return found
	}
	options := strings.Split(config(), "\n")
	for model, option := range models {
		if slices.Contains(options, option) {
			return model
		}
	}
	return ""
}

func kernelConfig(release string) string {
	packed, _ := os.ReadFile("/proc/config.gz")
	if unpacked, err := gzip.NewReader(bytes.NewReader(packed)); err == nil {
		config, _ := io.ReadAll(unpacked)
		return string(config)
	}
	return read("/boot/config-" + release)
}

var (
	// The kernel splits at spaces outside double quotes.
	bootWord = regexp.MustCompile(`(?:[^\s"]|"[^"]*"?)+`)
	// A word is suspect by its name, or for holding an address, a login or free text.
	suspect = regexp.MustCompile(`(?i)pass|pw|psk|secret|token|cred|key|auth|licen[cs]e|setenv|user.?data|\bpin=|://|:.*@|\s`)
)

// withoutSecrets makes a kernel command line fit for a file that people share.
func withoutSecrets(commandLine string) string {
	const hidden = "(hidden)"
	words := bootWord.FindAllString(commandLine, -1)
	for i, word := range words {
		if word == "--" { // The rest is for init, in any form.
			return strings.Join(append(words[:i+1], hidden), " ")
		}
		switch name, _, hasValue := strings.Cut(word, "="); {
		case strings.ContainsAny(name, `:@"`):
			words[i] = hidden
		case hasValue && suspect.MatchString(word):
			words[i] = name + "=" + hidden
		}
	}
	return strings.Join(words, " ")
}
