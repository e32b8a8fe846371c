package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

const (
	emma    = `{"id":1,"title":"Emma","author":"Jane Austen","year":1815,"isbn":"9780141439587"}`
	dracula = `{"id":2,"title":"Dracula","author":"Bram Stoker","year":null,"isbn":null}`
)

type client struct {
	t       *testing.T
	handler http.Handler
}

func withTwoBooks(t *testing.T) client {
	t.Helper()
	store, err := OpenStore(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	c := client{t, NewHandler(store)}
	c.expect("POST", "/books", emma, http.StatusCreated, emma)
	c.expect("POST", "/books", dracula, http.StatusCreated, dracula)
	return c
}

func (c client) expect(method, target, body string, status int, part string) {
	c.t.Helper()
	got := httptest.NewRecorder()
	c.handler.ServeHTTP(got, httptest.NewRequest(method, target, strings.NewReader(body)))
	if got.Code != status || !strings.Contains(got.Body.String(), part) {
		c.t.Errorf("%s %s = %d %s, want %d %s", method, target, got.Code, got.Body, status, part)
	}
}

func TestListAndFilter(t *testing.T) {
	c := withTwoBooks(t)
	c.expect("GET", "/books", "", http.StatusOK, "["+emma+","+dracula+"]")
	c.expect("GET", "/books?author=Bram+Stoker", "", http.StatusOK, "["+dracula+"]")
	c.expect("GET", "/books?author=Nobody", "", http.StatusOK, "[]")
}

func TestUpdate(t *testing.T) {
	c := withTwoBooks(t)
	c.expect("PUT", "/books/1", `{"title":"Persuasion","author":"Jane Austen"}`, http.StatusOK, "Persuasion")
	c.expect("GET", "/books/1", "", http.StatusOK, "Persuasion")
	c.expect("PUT", "/books/3", emma, http.StatusNotFound, "not found")
}

func TestDelete(t *testing.T) {
	c := withTwoBooks(t)
	c.expect("DELETE", "/books/1", "", http.StatusNoContent, "")
	c.expect("GET", "/books/1", "", http.StatusNotFound, "not found")
	c.expect("GET", "/books/2", "", http.StatusOK, dracula)
}

func TestInvalidBooksAreRefused(t *testing.T) {
	c := withTwoBooks(t)
	for _, body := range []string{"", "[]", `{"title":"Emma"}`, `{"title":" ","author":"Jane Austen"}`} {
		c.expect("POST", "/books", body, http.StatusBadRequest, "invalid book")
	}
}

func TestHealth(t *testing.T) {
	withTwoBooks(t).expect("GET", "/health", "", http.StatusOK, "ok")
}
