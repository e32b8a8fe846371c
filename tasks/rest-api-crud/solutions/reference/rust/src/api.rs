use serde_json::{json, Value};

use crate::{book::Book, store::Store};

pub type Answer = (u16, Value);

pub fn answer(store: &Store, method: &str, url: &str, body: &[u8]) -> Answer {
    route(store, method, url, body).unwrap_or_else(|error| refusal(500, &error.to_string()))
}

fn route(store: &Store, method: &str, url: &str, body: &[u8]) -> rusqlite::Result<Answer> {
    let (path, query) = url.split_once('?').unwrap_or((url, ""));
    let id = path.strip_prefix("/books/").and_then(|id| id.parse().ok());
    let book = id.map(|id| store.get(id)).transpose()?.flatten();
    Ok(match (method, path, book) {
        ("GET", "/health", _) => (200, json!({"status": "ok"})),
        ("GET", "/books", _) => {
            let author = form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == "author");
            let books = store.find(author.as_ref().map(|(_, name)| name.as_ref()))?;
            (200, books.iter().map(Book::to_json).collect())
        }
        ("POST", "/books", _) => match Book::parse(body, None) {
            Ok(book) => (201, store.add(book)?.to_json()),
            Err(reason) => refusal(400, &reason),
        },
        ("GET", _, Some(book)) => (200, book.to_json()),
        ("PUT", _, Some(book)) => match Book::parse(body, Some(&book)) {
            Ok(book) => (200, store.update(book)?.to_json()),
            Err(reason) => refusal(400, &reason),
        },
        ("DELETE", _, Some(book)) => {
            store.delete(book.id)?;
            (204, Value::Null)
        }
        (_, _, Some(_)) => refusal(405, "method not allowed"),
        (_, _, None) => refusal(404, "not found"),
    })
}

fn refusal(status: u16, reason: &str) -> Answer {
    (status, json!({ "error": reason }))
}
