package books;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import com.google.gson.Strictness;

record Book(Long id, String title, String author, Integer year, String isbn) {
  static final Gson JSON =
      new GsonBuilder().serializeNulls().setStrictness(Strictness.STRICT).create();
  static final Book BLANK = new Book(null, null, null, null, null);

  /** This book with the fields that a request's body gives. */
  Book with(String body) {
    JsonObject given = JSON.fromJson(body, JsonObject.class);
    if (given == null) {
      throw new JsonParseException("the body is empty");
    }
    JsonObject fields = JSON.toJsonTree(this).getAsJsonObject();
    fields.asMap().putAll(given.asMap());
    fields.addProperty("id", id);
    Book book = JSON.fromJson(fields.toString(), Book.class);
    require("title", book.title);
    require("author", book.author);
    return book;
  }

  private static void require(String name, String text) {
    if (text == null || text.isBlank()) {
      throw new JsonParseException(name + " is required");
    }
  }
}
