package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

// ErrInvalid marks a request body that is not a book.
var ErrInvalid = errors.New("invalid book")

// Book is one entry of the collection.
type Book struct {
	ID     uint64  `json:"id"`
	Title  string  `json:"title"`
	Author string  `json:"author"`
	Year   *int    `json:"year"`
	ISBN   *string `json:"isbn"`
}

// ParseBook reads and validates a request body.
func ParseBook(body io.Reader) (Book, error) {
	var book Book
	if err := json.NewDecoder(body).Decode(&book); err != nil {
		return Book{}, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	if strings.TrimSpace(book.Title) == "" || strings.TrimSpace(book.Author) == "" {
		return Book{}, fmt.Errorf("%w: title and author are required", ErrInvalid)
	}
	return book, nil
}
