package configs

import (
	"strings"
	"testing"
)

func refusal(t *testing.T, o Overrides, wants ...string) string {
	t.Helper()
	_, err := Load(o)
	if err == nil {
		t.Fatal("it loaded")
	}
	for _, want := range wants {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%q lacks %q", err, want)
		}
	}
	return err.Error()
}

func TestErrorsNameFileAndKey(t *testing.T) {
	isolate(t)
	for content, want := range map[string]string{
		"[bus]\ninterfce = 'eth0'":       "unknown key bus.interfce; the nearest known key is bus.interface",
		"[bus]\nDomain = 1":              "nearest known key is bus.domain",
		"domain = 1":                     "nearest known key is bus.domain",
		"[jurnal]":                       "nearest known key is journal",
		"rt.query.prio = 1":              "nearest known key is rt.query.priority",
		"[[bus]]":                        "bus: must be a table",
		"bus.domain = '1'":               "bus.domain: must be a whole number",
		"bus.domain = 233":               "bus.domain: 233 is not from 0 to 232",
		"\n[bus]\ninterface = eth0":      "line 3: bus.interface",
		"bus.peers = 'a'":                "bus.peers: must be a list",
		"bus.peers = ['a:0']":            `bus.peers: "a:0" is not`,
		"bus.peers = ['10.0.0.256']":     `bus.peers: "10.0.0.256" is not`,
		"bus.peers = ['::1']":            `bus.peers: "::1" is not`,
		"bus.peers = ['10.0.0.1']":       `bus.peers: "10.0.0.1" needs an interface`,
		"bus.allow = ['10.0.0.0/8']":     "bus.allow: needs an interface",
		"bus.allow = ['10.0.0.1']":       "bus.allow",
		"bus.allow = ['fe80::/10']":      "bus.allow: entry 1 is not an IPv4 subnet",
		`bus.node = "a\n"`:               "bus.node",
		"rt.insert.priority = 100":       "rt.insert.priority: 100",
		"rt.ingest.cpus = [-1]":          "rt.ingest.cpus: -1",
		"rt.ingest.cpus = ['1']":         "rt.ingest.cpus",
		"ingest.port = 'xdp'":            `ingest.port: "xdp"`,
		"ingest.ring = 64":               "ingest.ring: 64 B is too small",
		"ingest.ring = -1":               `ingest.ring: "-1" is not a size`,
		"journal.max_size = '1,5GiB'":    `journal.max_size: "1,5GiB" is not a size`,
		"journal.max_size = '9EiB'":      `journal.max_size: "9EiB" is not a size`,
		"database.buffer_pool = 512":     "database.buffer_pool: 512 B is too small",
		"record.lossless = ['a[']":       `record.lossless: "a["`,
		"query.connections = 0":          "query.connections: 0 is not from 1",
		"query.memory = '8MiB'":          "query.memory: 8.0 MiB is too small",
		"query.without = ['luck']":       `query.without: "luck" is none of edf`,
		"[[query.declared]]\nname = 'a'": `"a" needs sql`,
		"[[query.declared]]\ncost = 2":   "cost: must be a string",
		"[topic]":                        "double square brackets",
		"[[topic]]\nvalidity = '1s'":     "topic: entry 1 needs a name",
		"[[topic]]\nkeep_for = '7'":      `"7" is not a length of time`,
		"[[topic]]\nkeep_fr = '7d'":      "nearest known key is topic.keep_for",
		"record.types = ['absent.idl']":  `absent.idl": no such file`,
		"database.query_dsn = 'u@/data'": "database.query_dsn: needs database.dsn",
	} {
		t.Run(content, func(t *testing.T) {
			file := write(t, content)
			refusal(t, Overrides{Config: file}, file+": ", want)
		})
	}
}

func TestPeersThatAreReachable(t *testing.T) {
	isolate(t)
	local := load(t, Overrides{Config: write(t, "bus.peers = ['localhost', '127.0.0.2:7410']")})
	remote := load(t, Overrides{Config: write(t, "bus.peers = ['rig-2.example']"), Interface: "eth0"})
	equal(t, append(local.Bus.Peers, remote.Bus.Peers...), []string{"localhost", "127.0.0.2:7410", "rig-2.example"})
}

func TestBadOverrides(t *testing.T) {
	isolate(t)
	refusal(t, Overrides{Config: "/absent.toml"}, "/absent.toml")
	refusal(t, Overrides{Domain: new(-1)}, "--domain: -1")
	for _, value := range []string{"seven", "233"} {
		t.Setenv(envDomain, value)
		refusal(t, Overrides{}, envDomain, value)
	}
}

func TestErrorsHideTheDSN(t *testing.T) {
	isolate(t)
	for _, line := range []string{
		`dsn = hunter:hunter@tcp(db)/x`,
		`dsn = "u:\uhunter@tcp(db)/x"`,
		`dsn = "u:hunter@tcp(db)/x`,
		`dsn = "u:hunter@tcp(db)"`,
		`dsn = "mysql://u:hunter@db/x"`,
		`dsn = ["u:hunter@/x"]`,
		"dsn = \"\"\"\nu:\\Uhunter\n@/x\"\"\"",
		`dns = hunter:hunter@/x`,
		`"u:hunter@/x" = 1`,
		`"u:hunter@/x"`,
	} {
		file := write(t, "[database]\n"+line)
		message := strings.TrimPrefix(refusal(t, Overrides{Config: file}, file), file)
		if strings.Contains(message, "hunt") {
			t.Errorf("%s gave %s", line, message)
		}
	}
}
