package main

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	bolt "go.etcd.io/bbolt"
)

// ErrNotFound means that no book has the given id.
var ErrNotFound = errors.New("not found")

var bucketName = []byte("books")

// Store keeps books in a bbolt database.
type Store struct {
	db *bolt.DB
}

// OpenStore opens the database in folder, creating both if need be.
func OpenStore(folder string) (*Store, error) {
	if err := os.MkdirAll(folder, 0o755); err != nil {
		return nil, err
	}
	db, err := bolt.Open(filepath.Join(folder, "books.db"), 0o600, &bolt.Options{Timeout: 5 * time.Second})
	if err != nil {
		return nil, err
	}
	err = db.Update(func(tx *bolt.Tx) error {
		_, err := tx.CreateBucketIfNotExists(bucketName)
		return err
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &Store{db: db}, nil
}

// Close releases the database's file.
func (s *Store) Close() error {
	return s.db.Close()
}

// Add stores book under a new id.
func (s *Store) Add(book Book) (Book, error) {
	err := s.db.Update(func(tx *bolt.Tx) (err error) {
		books := tx.Bucket(bucketName)
		if book.ID, err = books.NextSequence(); err != nil {
			return err
		}
		return put(books, book)
	})
	return book, err
}

// Find lists an author's books, or all books if author is empty.
func (s *Store) Find(author string) ([]Book, error) {
	found := []Book{}
	err := s.db.View(func(tx *bolt.Tx) error {
		return tx.Bucket(bucketName).ForEach(func(_, value []byte) error {
			var book Book
			if err := json.Unmarshal(value, &book); err != nil {
				return err
			}
			if author == "" || book.Author == author {
				found = append(found, book)
			}
			return nil
		})
	})
	return found, err
}

// Get reads one book.
func (s *Store) Get(id uint64) (Book, error) {
	var book Book
	err := s.db.View(func(tx *bolt.Tx) error {
		value := tx.Bucket(bucketName).Get(key(id))
		if value == nil {
			return ErrNotFound
		}
		return json.Unmarshal(value, &book)
	})
	return book, err
}

// Update replaces the book that has the same id.
func (s *Store) Update(book Book) error {
	return s.change(book.ID, func(books *bolt.Bucket) error { return put(books, book) })
}

// Delete removes one book.
func (s *Store) Delete(id uint64) error {
	return s.change(id, func(books *bolt.Bucket) error { return books.Delete(key(id)) })
}

func (s *Store) change(id uint64, apply func(*bolt.Bucket) error) error {
	return s.db.Update(func(tx *bolt.Tx) error {
		books := tx.Bucket(bucketName)
		if books.Get(key(id)) == nil {
			return ErrNotFound
		}
		return apply(books)
	})
}

func put(books *bolt.Bucket, book Book) error {
	value, err := json.Marshal(book)
	if err != nil {
		return err
	}
	return books.Put(key(book.ID), value)
}

// key is big-endian, so that books are listed in the order of their ids.
func key(id uint64) []byte {
	return binary.BigEndian.AppendUint64(nil, id)
}
