package mariadb

import (
	"strings"
	"testing"
)

func TestServerIsFoundOffThePathOrItsPackageIsNamed(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := findServer(systemFolders); err != nil {
		t.Error(err)
	}
	if _, err := findServer(nil); err == nil || !strings.Contains(err.Error(), "mariadb-server-core") {
		t.Errorf("got %v", err)
	}
}
