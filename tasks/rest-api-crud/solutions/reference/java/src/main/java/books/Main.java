package books;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.sql.SQLException;

public final class Main {
  public static void main(String[] args) throws IOException, SQLException {
    Path database = Path.of(System.getenv().getOrDefault("DATA_DIR", "data"), "books");
    int port = Integer.parseInt(System.getenv().getOrDefault("PORT", "8000"));
    Api api = new Api(new Store(database.toAbsolutePath().toString()));
    HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", port), 0);
    server.createContext("/", exchange -> serve(api, exchange));
    server.start();
  }

  private static void serve(Api api, HttpExchange exchange) throws IOException {
    try (exchange) {
      String body = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
      Api.Answer answer = api.answer(exchange.getRequestMethod(), exchange.getRequestURI(), body);
      if (answer.body() == null) {
        exchange.sendResponseHeaders(answer.status(), -1);
        return;
      }
      byte[] json = Book.JSON.toJson(answer.body()).getBytes(UTF_8);
      exchange.getResponseHeaders().set("Content-Type", "application/json");
      exchange.sendResponseHeaders(answer.status(), json.length);
      exchange.getResponseBody().write(json);
    }
  }
}
