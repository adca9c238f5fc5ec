package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"naxos/internal/oid"
)

// ErrTooLarge is returned for a file that is too large to hold in memory.
var ErrTooLarge = errors.New("too large to read")

// read gives the id and the content of the object that rev names, or fs.ErrNotExist.
func (r *Repo) read(rev string, limit int) (id oid.ID, data []byte, err error) {
	if strings.ContainsRune(rev, '\n') {
		return "", nil, fmt.Errorf("%q: %w", rev, fs.ErrNotExist)
	}
	size := -1
	err = r.reader.ask(r, rev+"\n", func(replies *bufio.Reader) error {
		header, err := replies.ReadString('\n')
		fields := strings.Fields(header)
		if err != nil || len(fields) != 3 || fields[2] == "missing" {
			return err
		}
		if size, err = strconv.Atoi(fields[2]); err != nil {
			return err
		}
		if id = oid.ID(fields[0]); size > limit {
			_, err = replies.Discard(size + 1)
			return err
		}
		data = make([]byte, size+1)
		_, err = io.ReadFull(replies, data)
		return err
	})
	switch {
	case err != nil:
		return "", nil, err
	case size < 0:
		return "", nil, fmt.Errorf("%s is not in the repository: %w", rev, fs.ErrNotExist)
	case size > limit:
		return id, nil, ErrTooLarge
	}
	return id, data[:size], nil
}

// Blob gives a file's content, up to a size that source files keep to.
func (r *Repo) Blob(id oid.ID) ([]byte, error) {
	const limit = 4 << 20
	_, data, err := r.read(string(id), limit)
	return data, err
}

// Resolve gives the commit that rev names, and "" if it names none.
func (r *Repo) Resolve(rev string) (oid.ID, error) {
	id, _, err := r.read(rev+"^{commit}", 0)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, ErrTooLarge) {
		return id, nil
	}
	return id, err
}

// TreeOf gives a commit's tree.
func (r *Repo) TreeOf(commit oid.ID) (oid.ID, error) {
	const limit = 64 << 20
	_, data, err := r.read(string(commit), limit)
	first, _, _ := strings.Cut(string(data), "\n")
	return oid.ID(strings.TrimPrefix(first, "tree ")), err
}

// WriteBlob stores a file's content.
func (r *Repo) WriteBlob(data []byte) (oid.ID, error) { return r.write(&r.blobWriter, data) }

func (r *Repo) write(writer *batch, data []byte) (oid.ID, error) {
	file, err := os.CreateTemp("", "naxos-object-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	if _, err := file.Write(data); errors.Join(err, file.Close()) != nil {
		return "", fmt.Errorf("write %s: %w", file.Name(), err)
	}
	id, err := writer.lines(r, file.Name()+"\n", 1)
	return oid.ID(id), err
}

// Commit makes an unsigned commit, as the user.
func (r *Repo) Commit(tree oid.ID, message string, parents ...oid.ID) (oid.ID, error) {
	who, err := r.identity()
	if err != nil {
		return "", err
	}
	var text strings.Builder
	fmt.Fprintf(&text, "tree %s\n", tree)
	for _, parent := range parents {
		fmt.Fprintf(&text, "parent %s\n", parent)
	}
	now := time.Now()
	when := fmt.Sprintf("%d %s", now.Unix(), now.Format("-0700"))
	fmt.Fprintf(&text, "author %s %s\ncommitter %s %[2]s\n\n%[4]s\n", who.author, when, who.committer, message)
	return r.write(&r.commitWriter, []byte(text.String()))
}

// SignedCommit is Commit with the user's signature. It gives up on a signing program that waits for input.
func (r *Repo) SignedCommit(ctx context.Context, tree oid.ID, message string, parents ...oid.ID) (oid.ID, error) {
	const patience = 15 * time.Second
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("the signing program gave no answer in %s", patience))
	defer cancel()
	args := []string{"commit-tree", "-S", string(tree)}
	for _, parent := range parents {
		args = append(args, "-p", string(parent))
	}
	id, err := r.capture(ctx, Command{Args: args, Stdin: strings.NewReader(message + "\n")})
	return oid.ID(id), err
}

// identity holds "Name <address>" for each of a commit's two people.
type identity struct{ author, committer string }

// CheckIdentity refuses a repository in which git would not commit for want of a name.
func (r *Repo) CheckIdentity() error {
	_, err := r.identity()
	return err
}

func (r *Repo) readIdentity() (who identity, err error) {
	for name, field := range map[string]*string{"GIT_AUTHOR_IDENT": &who.author, "GIT_COMMITTER_IDENT": &who.committer} {
		// Without useConfigOnly, git makes an address up from the host's name.
		out, err := r.output("-c", "user.useConfigOnly=true", "var", name)
		if err != nil {
			return who, errors.New("git has no identity to commit with: " +
				"run `git config --global user.name \"Your Name\"` and `git config --global user.email you@example.com`")
		}
		*field = out[:strings.LastIndexByte(out, '>')+1]
	}
	return who, nil
}
