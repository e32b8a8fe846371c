package books;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

final class Store {
  private final Connection connection;

  Store(String database) throws SQLException {
    connection = DriverManager.getConnection("jdbc:h2:" + database + ";WRITE_DELAY=0");
    run(
        """
        CREATE TABLE IF NOT EXISTS books (
          id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
          title VARCHAR NOT NULL, author VARCHAR NOT NULL, published INTEGER, isbn VARCHAR)
        """);
  }

  Book add(Book book) throws SQLException {
    String insert = "INSERT INTO books (title, author, published, isbn) VALUES (?, ?, ?, ?)";
    String sql = "SELECT * FROM FINAL TABLE (" + insert + ")";
    return run(sql, book.title(), book.author(), book.year(), book.isbn()).get(0);
  }

  List<Book> find(String author) throws SQLException {
    return run("SELECT * FROM books WHERE author = COALESCE(?, author) ORDER BY id", author);
  }

  Optional<Book> get(long id) throws SQLException {
    return run("SELECT * FROM books WHERE id = ?", id).stream().findFirst();
  }

  Book update(Book book) throws SQLException {
    String sql = "UPDATE books SET title = ?, author = ?, published = ?, isbn = ? WHERE id = ?";
    run(sql, book.title(), book.author(), book.year(), book.isbn(), book.id());
    return book;
  }

  void delete(long id) throws SQLException {
    run("DELETE FROM books WHERE id = ?", id);
  }

  private List<Book> run(String sql, Object... values) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int index = 0; index < values.length; index++) {
        statement.setObject(index + 1, values[index]);
      }
      return statement.execute() ? read(statement.getResultSet()) : List.of();
    }
  }

  private static List<Book> read(ResultSet rows) throws SQLException {
    List<Book> books = new ArrayList<>();
    while (rows.next()) {
      books.add(
          new Book(
              rows.getLong("id"),
              rows.getString("title"),
              rows.getString("author"),
              rows.getObject("published", Integer.class),
              rows.getString("isbn")));
    }
    return books;
  }
}
