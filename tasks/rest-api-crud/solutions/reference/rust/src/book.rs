use serde_json::{json, Value};

pub struct Book {
    pub id: i64,
    pub title: String,
    pub author: String,
    pub year: Option<i64>,
    pub isbn: Option<String>,
}

impl Book {
    /// The book that a request's body describes, over the fields of `base`.
    pub fn parse(body: &[u8], base: Option<&Book>) -> Result<Book, String> {
        let Ok(Value::Object(given)) = serde_json::from_slice(body) else {
            return Err("the body is not a JSON object".into());
        };
        let mut fields = base.map_or(json!({}), Book::to_json);
        for (name, value) in given {
            fields[name] = value;
        }
        Ok(Book {
            id: base.map_or(0, |book| book.id),
            title: required(&fields, "title")?,
            author: required(&fields, "author")?,
            year: serde_json::from_value(fields["year"].take())
                .or(Err("year must be an integer"))?,
            isbn: serde_json::from_value(fields["isbn"].take()).or(Err("isbn must be text"))?,
        })
    }

    pub fn to_json(&self) -> Value {
        json!({
            "id": self.id,
            "title": self.title,
            "author": self.author,
            "year": self.year,
            "isbn": self.isbn,
        })
    }
}

fn required(fields: &Value, name: &str) -> Result<String, String> {
    match fields[name].as_str() {
        Some(text) if !text.trim().is_empty() => Ok(text.into()),
        _ => Err(format!("{name} is required")),
    }
}
