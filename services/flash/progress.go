package flash

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
)

// Progress returns a bar that counts the bytes written or added to it, up to total; end it with Exit.
// Where w is not a terminal, it prints the title as one line and draws nothing.
func Progress(w io.Writer, title string, total int64) *progressbar.ProgressBar {
	if file, ok := w.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		fmt.Fprintln(w, title+"...")
		w = io.Discard
	}
	return progressbar.NewOptions64(total, progressbar.OptionSetWriter(w), progressbar.OptionSetDescription(fmt.Sprintf("%-9s", title)),
		progressbar.OptionShowBytes(true), progressbar.OptionUseIECUnits(true), progressbar.OptionSetWidth(24),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionOnCompletion(sync.OnceFunc(func() { fmt.Fprintln(w) })))
}

// stage runs one pass over the image under a bar, which is full only once the pass has succeeded.
func (j *Job) stage(title string, pass func(progress diskimage.Visit) error) error {
	bar := Progress(j.messages, title, j.Manifest.ImageSize)
	err := pass(func(offset int64, _ []byte) error {
		_ = bar.Set64(offset) // it only draws
		return nil
	})
	if err == nil {
		_ = bar.Finish()
	}
	_ = bar.Exit()
	return err
}
