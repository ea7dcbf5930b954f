// Lights a line of the source together with its instructions.
addEventListener("pointerover", event => {
  const line = event.target.closest?.("[data-line]")?.dataset.line;
  for (const element of document.querySelectorAll("[data-line]")) element.classList.toggle("lit", element.dataset.line === line);
});
