// What some models show beside maps: each word's gate and turn, and what was detected before writing.
const percentOf = (share) => `${Math.round(100 * share) || "<1"}%`;

function markWord(button, { gate, turn, concept }) {
  button.querySelector("meter")?.remove();
  if (gate !== null) button.firstChild.after(make("meter", { value: gate, ariaHidden: true }));
  turn === null ? delete button.dataset.turn : (button.dataset.turn = turn);
  button.style.setProperty("--turn", turn);
  return [gate !== null && `gate ${Math.round(100 * gate)}%`, turn !== null && (turn ? `written in turn ${turn}` : "guiding word"), concept];
}

function showConcepts(list, concepts, chosen) {
  fill(list, Object.entries(concepts), ([name, chance]) => make("li", { textContent: `${name} ${percentOf(chance)}` }));
  Object.keys(concepts).forEach((name, index) => list.children[index].classList.toggle("on", name === chosen));
  list.hidden = !list.children.length;
}

function showBox(element, word) {
  element.hidden = !word?.box;
  if (word?.box) placeBox(element, word.box);
}
