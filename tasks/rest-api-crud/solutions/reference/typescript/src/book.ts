export interface Draft {
  title: string;
  author: string;
  year: number | null;
  isbn: string | null;
}

export interface Book extends Draft {
  id: number;
}

export class InvalidBook extends Error {}

/** The book that a request's body describes, over the fields of `base`. */
export function parseDraft(body: string, base: Partial<Draft> = {}): Draft {
  const { title, author, year = null, isbn = null } = { ...base, ...parseObject(body) };
  if (year !== null && !Number.isInteger(year)) throw new InvalidBook("year must be an integer");
  if (isbn !== null && typeof isbn !== "string") throw new InvalidBook("isbn must be text");
  return { title: required("title", title), author: required("author", author), year, isbn };
}

function parseObject(body: string): object {
  let value: unknown;
  try {
    value = JSON.parse(body);
  } catch {
    throw new InvalidBook("the body is not JSON");
  }
  if (typeof value !== "object" || value === null || Array.isArray(value)) {
    throw new InvalidBook("the body is not a JSON object");
  }
  return value;
}

function required(name: string, value: unknown): string {
  if (typeof value !== "string" || !value.trim()) throw new InvalidBook(`${name} is required`);
  return value;
}
