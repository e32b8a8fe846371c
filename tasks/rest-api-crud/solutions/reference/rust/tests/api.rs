use books::{api::answer, store::Store};
use serde_json::json;

const EMMA: &[u8] = br#"{"title": "Emma", "author": "Jane Austen", "year": 1815}"#;

fn store_with_emma() -> Store {
    let store = Store::open(":memory:".as_ref()).unwrap();
    assert_eq!(answer(&store, "POST", "/books", EMMA).0, 201);
    store
}

#[test]
fn a_book_can_be_changed_and_deleted() {
    let store = store_with_emma();
    answer(&store, "PUT", "/books/1", br#"{"year": 1816}"#);
    let (_, book) = answer(&store, "GET", "/books/1", b"");
    assert_eq!(
        (&book["title"], &book["year"]),
        (&json!("Emma"), &json!(1816))
    );
    assert_eq!(answer(&store, "DELETE", "/books/1", b"").0, 204);
    assert_eq!(answer(&store, "GET", "/books/1", b"").0, 404);
}

#[test]
fn the_list_is_filtered_by_author() {
    let store = store_with_emma();
    let (_, found) = answer(&store, "GET", "/books?author=Jane+Austen", b"");
    assert_eq!(found[0]["title"], "Emma");
    assert_eq!(
        answer(&store, "GET", "/books?author=Eliot", b"").1,
        json!([])
    );
}

#[test]
fn what_is_not_a_book_is_refused() {
    let store = store_with_emma();
    for body in ["[]", r#"{"title": " "}"#, r#"{"year": "1815"}"#] {
        assert_eq!(answer(&store, "PUT", "/books/1", body.as_bytes()).0, 400);
    }
}
