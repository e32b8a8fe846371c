// A metric's card is the largest element that shows its name and no other metric's.
(names) => {
  const shown = (element) =>
    getComputedStyle(element).display === "contents" ||
    element.checkVisibility({ visibilityProperty: true });
  const shownWithin = (root) => [root, ...root.querySelectorAll("*")].filter(shown);
  const text = (element) => (element.innerText ?? "").replace(/\s+/g, " ").toLowerCase();
  const words = (root) =>
    shownWithin(root)
      .flatMap((element) => [
        ...[...element.childNodes].filter((node) => node.nodeType === 3).map((node) => node.data),
        ...["aria-label", "title", "alt"].map((name) => element.getAttribute(name) ?? ""),
      ])
      .join(" ");

  const elements = shownWithin(document.body);
  const namesIn = new Map(
    elements.map((element) => {
      const own = text(element);
      return [element, names.filter((name) => own.includes(name.toLowerCase()))];
    }),
  );
  const cards = {};
  for (const name of names) {
    const alone = elements.filter((element) => namesIn.get(element).join() === name);
    // A name may also stand in a summary: prefer a list item, and then the element that says most.
    const items = alone.filter((element) => element.matches("li, [role=listitem]"));
    const [card] = (items.length ? items : alone).sort((a, b) => words(b).length - words(a).length);
    if (card) {
      const drawn = shownWithin(card).find((element) => element.getClientRects().length) ?? card;
      const { left, right, top, bottom } = drawn.getBoundingClientRect();
      cards[name] = { words: words(card), left, right, top, bottom, in_list: items.length > 0 };
    }
  }
  return { cards, words: words(document.body) };
}
