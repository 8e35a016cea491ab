// On the document, since a live page replaces the button.
document.addEventListener("click", ({ target }) => target.id === "print" && window.print());
