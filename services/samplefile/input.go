package samplefile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	headBytes    = 64 << 10 // how much is looked at to find the dialect, if that much has arrived
	maxLineBytes = 16 << 20
)

// input is the text of a file or pipe.
type input struct {
	source io.Reader
	onRead func(offset int64) error // or nil
	offset int64
	raw    *bufio.Reader
	text   io.Reader
	head   []byte // taken from text already
}

func newInput(source io.Reader, decoder transform.Transformer) *input {
	in := &input{source: source}
	in.raw = bufio.NewReaderSize(in, headBytes)
	in.text = transform.NewReader(in.raw, unicode.BOMOverride(decoder))
	return in
}

// Read counts the bytes as they were saved, which is what the size of a file counts.
func (in *input) Read(p []byte) (int, error) {
	n, err := in.source.Read(p)
	if in.offset += int64(n); err == nil && in.onRead != nil {
		err = in.onRead(in.offset)
	}
	return n, err
}

// readHead reads up to the first row and takes whatever else has arrived. It returns the whole lines.
func (in *input) readHead(t *table) (head []byte, open dialect, err error) {
	for open == nil && err == nil {
		if err = in.takeArrived(); err != nil && !errors.Is(err, io.EOF) {
			return nil, nil, err
		}
		ended := err != nil
		if head = in.head; !ended {
			head = head[:bytes.LastIndexAny(head, "\r\n")+1]
		}
		open, err = sniff(head, ended || len(in.head) > maxLineBytes, t)
	}
	return head, open, err
}

// takeArrived waits only once. Less than a character may be buffered, and decoding that would wait again.
func (in *input) takeArrived() error {
	for {
		in.head = slices.Grow(in.head, headBytes)
		n, err := in.text.Read(in.head[len(in.head):cap(in.head)])
		in.head = in.head[:len(in.head)+n]
		if err != nil || in.raw.Buffered() < utf8.UTFMax {
			return err
		}
	}
}

func (in *input) fromStart() io.Reader { return io.MultiReader(bytes.NewReader(in.head), in.text) }

// lines cuts text at LF, CRLF and CR, and never reads past the line that it returns.
type lines struct {
	scanner *bufio.Scanner
	number  int
	skip    int // how many lines at the top count as blank
	afterCR bool
}

func newLines(text io.Reader, skip int) *lines {
	l := &lines{scanner: bufio.NewScanner(text), skip: skip}
	l.scanner.Buffer(make([]byte, 4096), maxLineBytes)
	l.scanner.Split(l.split)
	return l
}

func (l *lines) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if l.afterCR && len(data) > 0 && data[0] == '\n' {
		advance, data = 1, data[1:]
	}
	for i, b := range data {
		if b == '\n' || b == '\r' {
			l.afterCR = b == '\r'
			return advance + i + 1, data[:i], nil
		}
	}
	if atEOF && len(data) > 0 {
		return advance + len(data), data, nil
	}
	return 0, nil, nil
}

// next returns a line without its end, valid until the next call.
func (l *lines) next() ([]byte, error) {
	l.number++
	more := l.scanner.Scan()
	switch line, err := l.scanner.Bytes(), l.scanner.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, errorOn(l.number, "it is longer than %d MiB; give one row a line", maxLineBytes>>20)
	case err != nil:
		return nil, err
	case !more:
		return nil, io.EOF
	case l.number <= l.skip:
		return nil, nil
	case !utf8.Valid(line):
		return nil, errorOn(l.number, "%s is not UTF-8; pass --encoding windows-1252 or the file's other code page, or save it as CSV in UTF-8", shown(string(line)))
	default:
		return line, nil
	}
}

// nextFilled passes over blank lines and the fences of text copied from Markdown.
func (l *lines) nextFilled() ([]byte, error) {
	for {
		line, err := l.next()
		if err != nil || len(bytes.TrimSpace(line)) > 0 && !bytes.HasPrefix(line, []byte("```")) {
			return line, err
		}
	}
}

func (l *lines) nextUncommented() ([]byte, error) {
	for {
		line, err := l.nextFilled()
		if _, isComment := commentText(line); err != nil || !isComment {
			return line, err
		}
	}
}

// commentText gives what follows the mark of a line that starts as comments do.
func commentText(line []byte) (text []byte, marked bool) {
	if text, marked = bytes.CutPrefix(line, []byte("#")); marked {
		return text, true
	}
	return bytes.CutPrefix(line, []byte("//"))
}
