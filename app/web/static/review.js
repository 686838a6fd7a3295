// A run's captions one at a time, worst first. Each is stored before the next is shown.
const tellReview = (message) => dispatchEvent(new CustomEvent("review-message", { detail: message }));

function mountReview(element, path) {
  const [problem, invitation, form, picture, box] = [".notice", ".empty", "form", "img", "textarea"].map((own) => element.querySelector(own));
  const address = (route, query) => `${path}/${route}?${new URLSearchParams({ name, ...query })}`;
  const say = (selector, text) => (form.querySelector(selector).textContent = text);
  const count = (number) => number.toLocaleString("en");
  const stored = () => shown.reviewed ?? shown.caption;
  let name, visit, shown, upcoming;

  async function go(query, caption) {
    const asked = name;
    const saving = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify({ caption }) };
    form.ariaBusy = box.readOnly = true;
    try {
      const reply = await fetch(address("caption", query), caption === undefined ? {} : saving);
      if (!reply.ok) throw new Error(await reply.text());
      const view = await reply.json();
      if (asked === name) show(view);
    } catch (error) {
      problem.textContent = `${caption === undefined ? "" : "Not saved. "}${error.message}`;
      problem.hidden = false;
    }
    form.ariaBusy = box.readOnly = false;
  }

  function show(view) {
    shown = view;
    problem.hidden = true;
    form.hidden = false;
    const source = (place) => address("photo", { place, visit }); // a name may be used again, for other photos
    picture.src = source(view.place);
    if (view.place + 1 < view.size) upcoming = make("img", { src: source(view.place + 1) });
    box.value = stored();
    say(".about", `${count(view.place + 1)} of ${count(view.size)} · ${view.photo} · ${view.judge} ${(100 * view.score).toFixed(0)} · ${view.status}`);
    say(".original", ["corrected", "dropped"].includes(view.status) ? `The model wrote: ${view.caption}` : "");
    say(".flags", view.flags && `Its run flagged it:${view.flags}`);
    say(".checked", view.checked < view.size ? `${count(view.checked)} of ${count(view.size)} checked` : "All checked");
    Object.assign(form.querySelector("progress"), { max: view.size, value: view.checked });
    for (const link of form.querySelectorAll("[data-form]")) link.href = address("export", { form: link.dataset.form });
    box.focus({ preventScroll: true });
  }

  const save = (caption) => box.readOnly || go({ place: shown.place }, caption);

  // Moving away from an edit saves it, or a slip of the finger would lose it.
  async function move(step) {
    if (box.readOnly) return;
    const place = Math.max(0, shown.place + step);
    if (box.value.trim() !== stored().trim()) await save(box.value);
    if (problem.hidden || box.value.trim() === stored().trim()) await go({ place });
  }

  form.onsubmit = (event) => (event.preventDefault(), save(box.value));
  form.elements.back.onclick = () => move(-1);
  form.elements.skip.onclick = () => move(1);
  form.elements.drop.onclick = () => save("");
  box.onkeydown = (event) => {
    const arrows = box.value.includes("\n") ? {} : { ArrowUp: -1, ArrowDown: 1 };
    const step = { PageUp: -1, PageDown: 1, ...arrows }[event.key];
    if (event.isComposing || event.shiftKey) return;
    if (event.key === "Enter") event.repeat || save(box.value);
    else if (event.key === "Escape") box.value = shown.caption;
    else if (step) move(step);
    else return;
    event.preventDefault();
  };

  addEventListener("review-message", ({ detail }) => {
    if (!detail) return;
    visit = detail.stamp;
    if (detail.name === name && !form.hidden) return move(0);
    name = detail.name;
    form.hidden = true;
    invitation.hidden = Boolean(name);
    if (name) go({});
  });
}
