use std::path::Path;

use rusqlite::{Connection, OptionalExtension, Result, Row};

use crate::book::Book;

pub struct Store(Connection);

impl Store {
    pub fn open(file: &Path) -> Result<Store> {
        let connection = Connection::open(file)?;
        connection.execute_batch(
            "CREATE TABLE IF NOT EXISTS books (
                id INTEGER PRIMARY KEY AUTOINCREMENT,
                title TEXT NOT NULL, author TEXT NOT NULL, year INTEGER, isbn TEXT)",
        )?;
        Ok(Store(connection))
    }

    pub fn add(&self, book: Book) -> Result<Book> {
        self.0.execute(
            "INSERT INTO books (title, author, year, isbn) VALUES (?, ?, ?, ?)",
            (&book.title, &book.author, book.year, &book.isbn),
        )?;
        let id = self.0.last_insert_rowid();
        Ok(Book { id, ..book })
    }

    pub fn find(&self, author: Option<&str>) -> Result<Vec<Book>> {
        let sql = "SELECT * FROM books WHERE ?1 IS NULL OR author = ?1 ORDER BY id";
        self.0.prepare(sql)?.query_map([author], read)?.collect()
    }

    pub fn get(&self, id: i64) -> Result<Option<Book>> {
        let sql = "SELECT * FROM books WHERE id = ?";
        self.0.query_row(sql, [id], read).optional()
    }

    pub fn update(&self, book: Book) -> Result<Book> {
        self.0.execute(
            "UPDATE books SET title = ?, author = ?, year = ?, isbn = ? WHERE id = ?",
            (&book.title, &book.author, book.year, &book.isbn, book.id),
        )?;
        Ok(book)
    }

    pub fn delete(&self, id: i64) -> Result<usize> {
        self.0.execute("DELETE FROM books WHERE id = ?", [id])
    }
}

fn read(row: &Row) -> Result<Book> {
    Ok(Book {
        id: row.get("id")?,
        title: row.get("title")?,
        author: row.get("author")?,
        year: row.get("year")?,
        isbn: row.get("isbn")?,
    })
}
