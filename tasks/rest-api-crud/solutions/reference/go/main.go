// Books is an HTTP service for a collection of books.
package main

import (
	"cmp"
	"context"
	"errors"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	store, err := OpenStore(cmp.Or(os.Getenv("DATA_DIR"), "data"))
	if err != nil {
		return err
	}
	server := &http.Server{
		Addr:              "127.0.0.1:" + cmp.Or(os.Getenv("PORT"), "8000"),
		Handler:           NewHandler(store),
		ReadHeaderTimeout: 10 * time.Second,
	}
	stopped, cancel := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer cancel()
	failed := make(chan error, 1)
	go func() { failed <- server.ListenAndServe() }()
	select {
	case err = <-failed:
	case <-stopped.Done():
		err = server.Shutdown(context.Background())
	}
	return errors.Join(err, store.Close())
}
