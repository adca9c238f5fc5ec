package remote

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"naxos/internal/git"
	"naxos/internal/oid"
)

// A parcel is a commit that holds a request or a reply. The commits that it speaks of are its parents, so they
// travel with it. Each file is a folder of pieces, which keeps memory and a host's limit on files out of play.
const (
	requestFile = "request"
	replyFile   = "reply"
	logsFolder  = "logs"
	treeFolder  = "tree"

	pieceSize = 1 << 20
)

// contents are what goes into a parcel.
type contents struct {
	// file is requestFile or replyFile.
	file string
	json payload
	// tree, and the folder logs, are optional.
	tree    oid.ID
	logs    string
	parents []oid.ID
}

func pack(repo *git.Repo, c contents) (oid.ID, error) {
	entries := map[string]git.Entry{}
	if c.tree != "" {
		entries[treeFolder] = git.Entry{Mode: git.Directory, ID: c.tree}
	}
	err := putPieces(repo, entries, c.file, bytes.NewReader(c.json))
	logs, _ := os.ReadDir(c.logs) // a step that never began has none
	for _, log := range logs {
		file, openErr := os.Open(filepath.Join(c.logs, log.Name()))
		if err = errors.Join(err, openErr); openErr == nil {
			err = errors.Join(err, putPieces(repo, entries, logsFolder+"/"+log.Name(), file), file.Close())
		}
	}
	if err != nil {
		return "", err
	}
	tree, err := repo.Edit("", entries)
	if err != nil {
		return "", err
	}
	parents := slices.DeleteFunc(slices.Compact(c.parents), func(id oid.ID) bool { return id == "" })
	return repo.Commit(tree, "A step's "+c.file, parents...)
}

func putPieces(repo *git.Repo, entries map[string]git.Entry, name string, r io.Reader) error {
	var piece bytes.Buffer
	for n := 0; n == 0 || piece.Len() == pieceSize; n++ {
		piece.Reset()
		if _, err := piece.ReadFrom(io.LimitReader(r, pieceSize)); err != nil {
			return err
		}
		id, err := repo.WriteBlob(piece.Bytes())
		if err != nil {
			return err
		}
		entries[fmt.Sprintf("%s/%08d", name, n)] = git.Entry{Mode: git.File, ID: id}
	}
	return nil
}

func getPieces(repo *git.Repo, folder oid.ID, w io.Writer) error {
	pieces, err := repo.Entries(folder)
	for _, name := range slices.Sorted(maps.Keys(pieces)) {
		data, err := repo.Blob(pieces[name].ID)
		if err == nil {
			_, err = w.Write(data)
		}
		if err != nil {
			return err
		}
	}
	return err
}

// find gives the id of what a parcel holds under a name, and "" if nothing.
func find(repo *git.Repo, parcel oid.ID, name string) (oid.ID, error) {
	tree, err := repo.TreeOf(parcel)
	if err != nil {
		return "", err
	}
	entry, err := repo.Lookup(tree, name)
	return entry.ID, err
}

// unpack reads a parcel's request or reply, and gives nil if it holds the other.
func unpack[T request | reply](repo *git.Repo, parcel oid.ID, file string) (*T, error) {
	folder, err := find(repo, parcel, file)
	if folder == "" {
		return nil, err
	}
	var data bytes.Buffer
	if err := getPieces(repo, folder, &data); err != nil {
		return nil, err
	}
	return decode[*T](data.Bytes())
}
