// The caption goes along with the score, so that a score never lands on a sentence that has just replaced it.
function mountQuickRating(element, trigger, choices) {
  const group = element.querySelector(".quick-rating");
  const saved = make("span", { role: "status" });
  let caption;
  const buttons = choices.map(([score, , label]) =>
    make("button", { value: score, onclick: () => trigger("select", { score, caption }) }, `${score} ${label}`),
  );
  group.append(make("span", {}, "Rate it:"), ...buttons, saved);
  onMessage((message) => {
    if (!message.photo) return;
    caption = message.caption?.caption;
    group.inert = !caption || message.state === "writing";
    for (const button of buttons) button.ariaPressed = Number(button.value) === message.score;
    saved.textContent = message.score ? "Saved in Quick ratings" : "";
  });
}
