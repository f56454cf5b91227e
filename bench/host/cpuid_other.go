//go:build !amd64

package host

func hypervisorSignature() (signature string, asked bool) { return "", false }
