// One item and the answer being given to it. Text is only ever set as text.
export const byId = (id) => document.getElementById(id);

function make(name, properties, ...children) {
  const element = Object.assign(document.createElement(name), name === "button" ? { type: "button" } : {}, properties);
  element.append(...children);
  return element;
}

export class ItemForm {
  // `complete` is called once every question has an answer.
  constructor(task, complete) {
    Object.assign(this, { task, complete, values: [], active: 0, photos: new Map() });
    byId("questions").replaceChildren(...task.questions.map((question, row) => this.question(question, row)));
    byId("rules").replaceChildren(...task.rules.map(({ rule, heuristic }) => make("li", { className: heuristic ? "advice" : "" }, rule, ...(heuristic ? [make("small", { lang: "en" }, " (a heuristic check)")] : []))));
    byId("rules").lang = byId("written").lang = task.language;
    byId("writing").hidden = task.kind !== "writing";
    byId("marking").hidden = !task.mark_words;
  }

  question({ question, choices }, row) {
    const buttons = choices.map(({ value, key, label }) =>
      make("button", { value, onclick: () => this.choose(row, value) }, make("kbd", {}, key === "0" && value ? "10" : key), label),
    );
    return make("fieldset", {}, make("legend", { dir: "auto" }, question), make("div", { className: "choices" }, ...buttons));
  }

  // The loaded element itself goes on the page later, so nothing is fetched or decoded twice.
  photo(source) {
    if (!this.photos.has(source)) {
      const image = make("img", { src: source, alt: "The photo", draggable: false });
      this.photos.set(source, { image, ready: image.decode() });
      this.photos.get(source).ready.catch(() => this.photos.delete(source));
    }
    return this.photos.get(source);
  }

  // A caption never appears beside the last item's photo.
  async show(item, upcoming = []) {
    const { image, ready } = this.photo(item.photo);
    await ready.catch(() => Promise.reject(new Error("The photo did not load")));
    for (const source of this.photos.keys()) if (source !== item.photo) this.photos.delete(source);
    byId("stage").replaceChildren(image);
    const answer = item.answer ?? {};
    byId("captions").replaceChildren(...item.captions.map((text, side) => this.caption(text, side, item, answer.wrong_words ?? [])));
    byId("written").value = answer.written ?? "";
    byId("comment").value = answer.comment ?? "";
    byId("item").dataset.id = item.id;
    this.values = [...(answer.values ?? [])];
    this.wasComplete = this.values.length > 0;
    this.activate(0);
    this.shownAt = performance.now();
    upcoming.forEach((source) => this.photo(source));
  }

  caption(text, side, item, marked) {
    const word = ([, spelling, gap], index) => {
      const button = make("button", { className: "word", ariaPressed: marked.includes(index) }, spelling);
      button.onclick = () => (button.ariaPressed = button.ariaPressed !== "true");
      return [button, gap];
    };
    const line = make("p", { className: "caption", dir: "auto" }, ...(this.task.mark_words ? [...text.matchAll(/(\S+)(\s*)/g)].flatMap(word) : [text]));
    return item.captions.length > 1 ? make("div", { className: "side" }, make("kbd", {}, `${side + 1}`), line) : line;
  }

  choose(row, value) {
    if (document.body.ariaBusy === "true") return;
    this.values[row] = value;
    const last = this.task.questions.length - 1;
    const unanswered = this.task.questions.findIndex((_, index) => this.values[index] === undefined);
    this.activate(unanswered >= 0 ? unanswered : Math.min(row + 1, last));
    // Going over an earlier answer saves at its last question, not at the first change.
    if (unanswered < 0 && (row === last || !this.wasComplete)) this.complete();
    this.wasComplete = unanswered < 0;
  }

  activate(row) {
    this.active = Math.max(0, Math.min(row, this.task.questions.length - 1));
    [...byId("questions").children].forEach((fieldset, index) => {
      fieldset.classList.toggle("active", index === this.active);
      for (const button of fieldset.querySelectorAll("button")) button.ariaPressed = Number(button.value) === this.values[index];
    });
  }

  // Whether the key was one of the form's.
  press(key) {
    const choice = this.task.questions[this.active]?.choices.find((choice) => choice.key === key);
    const words = [...byId("captions").querySelectorAll(".word")];
    const at = words.indexOf(document.activeElement);
    if (choice) this.choose(this.active, choice.value);
    else if (key === "ArrowDown" || key === "ArrowUp") this.activate(this.active + (key === "ArrowDown" ? 1 : -1));
    else if (key === "ArrowRight" && words.length) words[(at + 1) % words.length].focus();
    else if (key === "ArrowLeft" && words.length) words.at(Math.max(at, 0) - 1).focus();
    else return false;
    return true;
  }

  showVerdicts(kept) {
    [...byId("rules").children].forEach((rule, index) => (rule.dataset.kept = kept[index] ?? ""));
  }

  answer() {
    const words = [...byId("captions").querySelectorAll(".word")];
    return {
      values: this.values.filter((value) => value !== undefined),
      written: byId("written").value,
      wrong_words: words.flatMap((word, index) => (word.ariaPressed === "true" ? [index] : [])),
      comment: byId("comment").value,
      seconds: Math.round(performance.now() - this.shownAt) / 1000,
    };
  }
}
