import sqlite from "node-sqlite3-wasm";
import type { Book, Draft } from "./book.js";

export class Store {
  private readonly db: sqlite.Database;

  constructor(file: string) {
    this.db = new sqlite.Database(file);
    this.db.exec(`CREATE TABLE IF NOT EXISTS books (
      id INTEGER PRIMARY KEY AUTOINCREMENT,
      title TEXT NOT NULL, author TEXT NOT NULL, year INTEGER, isbn TEXT)`);
  }

  add(draft: Draft): Book {
    const sql = "INSERT INTO books (title, author, year, isbn) VALUES (?, ?, ?, ?)";
    return { id: Number(this.db.run(sql, columns(draft)).lastInsertRowid), ...draft };
  }

  find(author: string | null): Book[] {
    return this.select("?1 IS NULL OR author = ?1", author);
  }

  get(id: number): Book | undefined {
    return this.select("id = ?", id)[0];
  }

  update(id: number, draft: Draft): Book {
    const sql = "UPDATE books SET title = ?, author = ?, year = ?, isbn = ? WHERE id = ?";
    this.db.run(sql, [...columns(draft), id]);
    return { id, ...draft };
  }

  delete(id: number): void {
    this.db.run("DELETE FROM books WHERE id = ?", id);
  }

  close(): void {
    this.db.close();
  }

  private select(condition: string, value: string | number | null): Book[] {
    const rows = this.db.all(`SELECT * FROM books WHERE ${condition} ORDER BY id`, [value]);
    return rows as unknown as Book[];
  }
}

function columns({ title, author, year, isbn }: Draft) {
  return [title, author, year, isbn];
}
