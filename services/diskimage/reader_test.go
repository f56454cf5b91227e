package diskimage_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"pgregory.net/rapid"

	"github.com/sqlbusrt/sqlbusrt/services/diskimage"
	"github.com/sqlbusrt/sqlbusrt/services/diskimage/imagetest"
)

func copyRoot(ctx context.Context, source io.Reader) ([]byte, error) {
	r, err := diskimage.Open(source)
	if err != nil {
		return nil, err
	}
	var root bytes.Buffer
	err = r.CopyRoot(ctx, &root)
	return root.Bytes(), err
}

func check(t *testing.T, image *os.File) error {
	_, err := image.Seek(0, io.SeekStart)
	imagetest.Must(t, err)
	r, err := diskimage.Open(image)
	if err != nil {
		return err
	}
	return r.Walk(t.Context(), func(int64, []byte) error { return nil })
}

func packed(t *testing.T, r io.Reader) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := io.Copy(w, r)
	imagetest.Must(t, errors.Join(err, w.Close()))
	return out.Bytes()
}

func TestRootComesFromFilesAndStreams(t *testing.T) {
	image, root := imagetest.New(t)
	end := diskimage.Layout(diskimage.SlotA).Offset + int64(len(root))
	for name, source := range map[string]io.Reader{
		"file":   image,
		"stream": iotest.HalfReader(io.NewSectionReader(image, 0, end)),
		"gzip":   iotest.HalfReader(bytes.NewReader(packed(t, io.NewSectionReader(image, 0, end)))),
	} {
		if got, err := copyRoot(t.Context(), source); err != nil || !bytes.Equal(got, root) {
			t.Errorf("%s: %d of %d bytes, %v", name, len(got), len(root), err)
		}
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := copyRoot(ended, io.NewSectionReader(image, 0, end)); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled copy gave %v", err)
	}
}

func TestUnfitImagesAreNamed(t *testing.T) {
	image, root := imagetest.New(t)
	whole := imagetest.Bytes(t, image, 0, diskimage.Layout(diskimage.SlotA).Offset+int64(len(root)))
	gz := packed(t, bytes.NewReader(whole))
	edited := func(from, to string) []byte {
		return bytes.Replace(whole[:diskimage.BlockSize], []byte(from), []byte(to), 1)
	}
	for _, c := range []struct {
		want    string
		content []byte
	}{
		{"not a SQLbusRT image", nil},
		{"not a SQLbusRT image", []byte("<html>404 Not Found</html>")},
		{"not a SQLbusRT image", root},
		{"not a SQLbusRT image", packed(t, bytes.NewReader(root[:100]))},
		{".xz", []byte("\xfd7zXZ\x00\x00\x04")},
		{".zip", []byte("PK\x03\x04\x14\x00\x00\x00")},
		{"truncated", whole[:4096]},
		{"truncated", whole[:2*diskimage.BlockSize]},
		{"truncated", whole[:len(whole)-1]},
		{"truncated", gz[:9]},
		{"truncated", gz[:len(gz)-5000]},
		{"newer sqlbus", edited(`"format":1`, `"format":2`)},
		{"manifest is not valid", edited(`"root_size":2`, `"root_size":-`)},
		{"SHA-256", slices.Concat(whole[:len(whole)-4], []byte("oops"))},
	} {
		_, err := copyRoot(t.Context(), bytes.NewReader(c.content))
		imagetest.Fails(t, err, c.want)
	}
}

func TestAnyFlippedBitIsFound(t *testing.T) {
	image, root := imagetest.New(t)
	imagetest.Must(t, check(t, image))
	slot := diskimage.Layout(diskimage.SlotA).Offset
	offsets := rapid.OneOf(rapid.Int64Range(0, 1024), rapid.Int64Range(64<<10, 64<<10+320),
		rapid.Int64Range(slot, slot+int64(len(root))), rapid.Int64Range(0, diskimage.Size()-1), rapid.Just(diskimage.Size()-1))
	for seed := range 30 {
		offset := offsets.Example(seed)
		was := imagetest.Bytes(t, image, offset, 1)
		imagetest.Put(t, image, offset, []byte{was[0] ^ 1<<(seed%8)})
		if check(t, image) == nil {
			t.Errorf("a flip at %d passed", offset)
		}
		imagetest.Put(t, image, offset, was)
	}
	imagetest.Must(t, check(t, image))
	imagetest.Must(t, image.Truncate(diskimage.Size()-1))
	imagetest.Fails(t, check(t, image), "truncated")
}

func TestReplaceRootLeavesNothingOfTheOldOne(t *testing.T) {
	image, old := imagetest.New(t)
	root := []byte("a shorter root")
	imagetest.Fails(t, diskimage.ReplaceRoot(imagetest.File(t, old), imagetest.File(t, root), "v2"), "not a SQLbusRT image")
	huge := imagetest.Open(t, imagetest.File(t, nil))
	imagetest.Must(t, huge.Truncate(diskimage.SlotSize+1))
	imagetest.Fails(t, diskimage.ReplaceRoot(image.Name(), huge.Name(), "v2"), "a root must be")

	imagetest.Must(t, diskimage.ReplaceRoot(image.Name(), imagetest.File(t, root), "v2"))
	r, err := diskimage.Open(image)
	imagetest.Must(t, err)
	slot := imagetest.Bytes(t, image, r.Manifest.RootOffset, int64(len(old)))
	if r.Manifest.Version != "v2" || !bytes.Equal(bytes.TrimRight(slot, "\x00"), root) {
		t.Errorf("got %+v and a slot that starts %q", r.Manifest, slot[:32])
	}
	imagetest.Must(t, r.Manifest.VerifyRoot(bytes.NewReader(slot)))
	imagetest.Fails(t, r.Manifest.VerifyRoot(bytes.NewReader(old)), "damaged")
	imagetest.Must(t, check(t, image))
}

func TestSettingsAreReadByOtherPrograms(t *testing.T) {
	image, _ := imagetest.New(t)
	for _, size := range []int{2048, diskimage.MaxConfigSize, 0, 2049, 1} {
		content := bytes.Repeat([]byte("# é\r\n"), size)[:size]
		imagetest.Must(t, diskimage.WriteConfig(image, content))
		ours, err := diskimage.ReadConfig(image)
		theirs := imagetest.ReadFAT(t, image, diskimage.ConfigPartition, diskimage.ConfigFile)
		if err != nil || !bytes.Equal(ours, content) || theirs != string(content) {
			t.Errorf("of %d bytes we read %d (%v), and mtools %d", size, len(ours), err, len(theirs))
		}
	}
	if names := imagetest.Run(t, "mdir", "-b", "-i", image.Name()+"@@1M"); names != "::/sqlbusrt.toml\n" {
		t.Errorf("the volume holds %q", names)
	}
	imagetest.Fails(t, diskimage.WriteConfig(imagetest.Open(t, imagetest.File(t, make([]byte, 2<<20))), nil), "no settings partition")
}
