package books;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.net.URI;
import java.sql.SQLException;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ApiTest {
  private static final Book EMMA = new Book(1L, "Emma", "Jane Austen", 1815, null);
  private Api api;

  @BeforeEach
  void startWithEmma() throws SQLException {
    api = new Api(new Store("mem:"));
    assertEquals(new Api.Answer(201, EMMA), ask("POST", "/books", Book.JSON.toJson(EMMA)));
  }

  @Test
  void aBookCanBeChangedAndDeleted() {
    ask("PUT", "/books/1", "{\"year\": 1816}");
    assertEquals(
        new Book(1L, "Emma", "Jane Austen", 1816, null), ask("GET", "/books/1", "").body());
    assertEquals(204, ask("DELETE", "/books/1", "").status());
    assertEquals(404, ask("GET", "/books/1", "").status());
  }

  @Test
  void theListIsFilteredByAuthor() {
    assertEquals(List.of(EMMA), ask("GET", "/books?author=Jane+Austen", "").body());
    assertEquals(List.of(), ask("GET", "/books?author=Eliot", "").body());
  }

  @Test
  void whatIsNotABookIsRefused() {
    for (String body : List.of("", "[]", "{\"title\": \" \"}", "{\"year\": \"soon\"}")) {
      assertEquals(400, ask("PUT", "/books/1", body).status());
    }
  }

  private Api.Answer ask(String method, String url, String body) {
    return api.answer(method, URI.create(url), body);
  }
}
