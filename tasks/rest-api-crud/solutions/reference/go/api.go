package main

import (
	"encoding/json"
	"errors"
	"log"
	"net/http"
	"strconv"
)

const largestBody = 1 << 20

// NewHandler routes the service's requests.
func NewHandler(store *Store) http.Handler {
	books := api{store}
	mux := http.NewServeMux()
	mux.Handle("GET /health", endpoint(http.StatusOK, health))
	mux.Handle("GET /books", endpoint(http.StatusOK, books.list))
	mux.Handle("POST /books", endpoint(http.StatusCreated, books.create))
	mux.Handle("GET /books/{id}", endpoint(http.StatusOK, books.read))
	mux.Handle("PUT /books/{id}", endpoint(http.StatusOK, books.update))
	mux.Handle("DELETE /books/{id}", endpoint(http.StatusNoContent, books.remove))
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { writeError(w, ErrNotFound) })
	return http.MaxBytesHandler(mux, largestBody)
}

type api struct {
	store *Store
}

func health(*http.Request) (any, error) {
	return map[string]string{"status": "ok"}, nil
}

func (a api) list(r *http.Request) (any, error) {
	return a.store.Find(r.URL.Query().Get("author"))
}

func (a api) create(r *http.Request) (any, error) {
	book, err := ParseBook(r.Body)
	if err != nil {
		return nil, err
	}
	return a.store.Add(book)
}

func (a api) read(r *http.Request) (any, error) {
	return a.store.Get(bookID(r))
}

func (a api) update(r *http.Request) (any, error) {
	book, err := ParseBook(r.Body)
	if err != nil {
		return nil, err
	}
	book.ID = bookID(r)
	return book, a.store.Update(book)
}

func (a api) remove(r *http.Request) (any, error) {
	return nil, a.store.Delete(bookID(r))
}

// bookID is 0, which no book has, if the path holds no valid id.
func bookID(r *http.Request) uint64 {
	id, err := strconv.ParseUint(r.PathValue("id"), 10, 64)
	if err != nil {
		return 0
	}
	return id
}

func endpoint(success int, answer func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch body, err := answer(r); {
		case err != nil:
			writeError(w, err)
		case body == nil:
			w.WriteHeader(success)
		default:
			writeJSON(w, success, body)
		}
	}
}

func writeError(w http.ResponseWriter, err error) {
	status, message := http.StatusInternalServerError, "internal error"
	switch {
	case errors.Is(err, ErrNotFound):
		status, message = http.StatusNotFound, err.Error()
	case errors.Is(err, ErrInvalid):
		status, message = http.StatusBadRequest, err.Error()
	default:
		log.Print(err)
	}
	writeJSON(w, status, map[string]string{"error": message})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	if err := json.NewEncoder(w).Encode(body); err != nil {
		log.Print(err)
	}
}
