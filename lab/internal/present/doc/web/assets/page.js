// The page's small controls. Names reach the page through textContent only.
(() => {
  "use strict";

  const theme = document.getElementById("theme");
  const root = document.documentElement;
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches);
  const offer = () => (theme.textContent = isDark() ? "Light theme" : "Dark theme");
  theme.addEventListener("click", () => {
    root.dataset.theme = isDark() ? "light" : "dark";
    offer();
  });
  theme.hidden = false;
  offer();

  for (const select of document.querySelectorAll(".choice select")) {
    const options = select.closest(".choice").querySelectorAll(".option");
    select.addEventListener("change", () => options.forEach((o, i) => (o.hidden = i !== select.selectedIndex)));
  }

  for (const figure of document.querySelectorAll(".stacks")) {
    const parts = [...figure.querySelectorAll(".stack span")];
    const keys = [...figure.querySelectorAll("button")];
    const readout = figure.querySelector(".readout");
    const nameOf = (part) => part.closest(".lane").previousElementSibling.textContent;

    readout.textContent = "Point at a bar, or pick a category.";
    for (const part of parts) {
      part.addEventListener("pointerenter", () => {
        readout.textContent = `${part.dataset.name} in ${nameOf(part)}: ${part.dataset.text}`;
      });
    }
    for (const key of keys) {
      key.addEventListener("click", () => {
        const picked = key.ariaPressed === "true" ? "" : key.dataset.category;
        for (const k of keys) k.ariaPressed = k.dataset.category === picked;
        for (const p of parts) p.classList.toggle("faded", picked !== "" && p.dataset.category !== picked);
        readout.textContent = picked && `${key.textContent}: ${key.dataset.about}.`;
      });
    }
  }
})();
