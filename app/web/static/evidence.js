// What some models show beside maps: each word's gate and turn, and what was detected, recalled or composed.
const percentOf = (share) => `${Math.round(100 * share) || "<1"}%`;

function markWord(button, { gate, turn, concept }) {
  button.querySelector("meter")?.remove();
  if (gate !== null) button.firstChild.after(make("meter", { value: gate, ariaHidden: true }));
  turn === null ? delete button.dataset.turn : (button.dataset.turn = turn);
  button.style.setProperty("--turn", turn);
  return [gate !== null && `gate ${Math.round(100 * gate)}%`, turn !== null && (turn ? `written in turn ${turn}` : "guiding word"), concept];
}

// A poem's words stand in their lines. Japanese needs its language named, or a browser may draw Chinese forms.
function layOutWords(list, words) {
  const buttons = [...list.querySelectorAll(".word")];
  words.forEach(({ gap }, index) => index && gap === "\n" && buttons[index].before(make("span", { className: "break" })));
  list.lang = words.some(({ gap }) => !gap) ? "ja" : "";
  list.classList.toggle("long", words.length > 20 || Boolean(list.querySelector(".break")));
}

// Each box that a model described, with its phrase. While a word is pointed at, the boxes of the others fade.
function showRegions(element, caption, word) {
  const draw = ({ box, phrase }, index) => {
    const region = make("div", { className: word?.box && `${word.box}` !== `${box}` ? "faded" : "" }, make("span", {}, phrase));
    region.style.setProperty("--hue", 40 + 137 * index);
    region.dataset.edge = caption.regions.slice(0, index).some((other) => Math.abs(other.box[1] - box[1]) < 0.08) ? "bottom" : "top";
    placeBox(region, box);
    return region;
  };
  element.replaceChildren(...(caption?.regions ?? []).map(draw));
}

// `shown` is the place of the word that is pointed at.
function showWorkings(element, caption, shown) {
  const parts = caption ? [treeOf, conceptsOf, recalledOf].map((build) => build(caption, shown)).filter(Boolean) : [];
  element.replaceChildren(...parts);
  element.hidden = !parts.length;
}

function conceptsOf({ concepts, words }, shown) {
  const items = Object.entries(concepts).map(([name, chance]) =>
    make("li", { className: name === words[shown]?.concept ? "on" : "" }, `${name} ${percentOf(chance)}`));
  return items.length && make("ul", { className: "concepts", ariaLabel: "What the model detected" }, ...items);
}

function treeOf({ tree, words }, shown) {
  const spoken = (start, stop, className) =>
    make("span", { className: shown !== null && start <= shown && shown < stop ? `${className} on` : className },
      words.slice(start, stop).map((word) => word.text).join(" "));
  const draw = ({ start, stop, parts: [left, right] }) =>
    left ? make("span", { className: "joined", role: "group" }, draw(left), spoken(left.stop, right.start, "connector"), draw(right)) : spoken(start, stop, "leaf");
  return tree && make("div", { className: "tree", role: "group", ariaLabel: "How the phrases were joined" }, draw(tree));
}

function recalledOf({ recalled, words }, shown) {
  const copied = words.filter((word) => word.gate > 0.5).map((word) => word.text.toLowerCase());
  const pointed = words[shown]?.text.toLowerCase();
  const draw = (text) => [make(copied.includes(text) ? "mark" : "span", { className: text === pointed ? "on" : "" }, text), " "];
  const items = recalled.map((sentence) => make("li", {}, ...sentence.split(" ").flatMap(draw)));
  return items.length && make("ol", { className: "recalled", ariaLabel: "Recalled captions. Copied words are marked." }, ...items);
}

function showBox(element, word) {
  element.hidden = !word?.box;
  if (word?.box) placeBox(element, word.box);
}
