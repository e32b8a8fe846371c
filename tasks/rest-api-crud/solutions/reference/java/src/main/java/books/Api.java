package books;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonParseException;
import java.net.URI;
import java.net.URLDecoder;
import java.sql.SQLException;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

record Api(Store store) {
  private static final Pattern BOOK_PATH = Pattern.compile("/books/(\\d{1,18})");
  private static final Pattern AUTHOR = Pattern.compile("(?:^|&)author=([^&]*)");

  record Answer(int status, Object body) {}

  Answer answer(String method, URI url, String body) {
    try {
      return switch (method + " " + url.getPath()) {
        case "GET /health" -> new Answer(200, Map.of("status", "ok"));
        case "GET /books" -> new Answer(200, store.find(authorIn(url)));
        case "POST /books" -> new Answer(201, store.add(Book.BLANK.with(body)));
        default -> aboutOneBook(method, url, body);
      };
    } catch (JsonParseException error) {
      return refusal(400, error.getMessage());
    } catch (SQLException error) {
      return refusal(500, error.getMessage());
    }
  }

  private Answer aboutOneBook(String method, URI url, String body) throws SQLException {
    Matcher path = BOOK_PATH.matcher(url.getPath());
    Optional<Book> book =
        path.matches() ? store.get(Long.parseLong(path.group(1))) : Optional.empty();
    if (book.isEmpty()) {
      return refusal(404, "not found");
    }
    return switch (method) {
      case "GET" -> new Answer(200, book.get());
      case "PUT" -> new Answer(200, store.update(book.get().with(body)));
      case "DELETE" -> {
        store.delete(book.get().id());
        yield new Answer(204, null);
      }
      default -> refusal(405, "method not allowed");
    };
  }

  private static String authorIn(URI url) {
    Matcher author = AUTHOR.matcher(Objects.toString(url.getRawQuery(), ""));
    return author.find() ? URLDecoder.decode(author.group(1), UTF_8) : null;
  }

  private static Answer refusal(int status, String reason) {
    return new Answer(status, Map.of("error", reason));
  }
}
