use std::{env, error::Error, fs, path::PathBuf};

use books::{api::answer, store::Store};
use tiny_http::{Header, Request, Response, Server};

fn main() -> Result<(), Box<dyn Error + Send + Sync>> {
    let folder = PathBuf::from(env::var("DATA_DIR").unwrap_or("data".into()));
    fs::create_dir_all(&folder)?;
    let store = Store::open(&folder.join("books.db"))?;
    let port = env::var("PORT").unwrap_or("8000".into());
    for request in Server::http(format!("127.0.0.1:{port}"))?.incoming_requests() {
        if let Err(error) = serve(&store, request) {
            eprintln!("{error}");
        }
    }
    Ok(())
}

fn serve(store: &Store, mut request: Request) -> std::io::Result<()> {
    let mut body = Vec::new();
    request.as_reader().read_to_end(&mut body)?;
    let (status, value) = answer(store, request.method().as_str(), request.url(), &body);
    let json = Header::from_bytes("Content-Type", "application/json").expect("a valid header");
    let text = if status == 204 {
        String::new()
    } else {
        value.to_string()
    };
    request.respond(
        Response::from_data(text)
            .with_status_code(status)
            .with_header(json),
    )
}
