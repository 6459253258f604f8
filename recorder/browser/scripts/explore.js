// What a crawler may follow on a page.
(() => {
  if (wobrec.links) return;
  const MENUS =
    "[aria-haspopup]:not([aria-haspopup=false]), [aria-expanded=false], summary, [role=tab], [data-toggle], [data-bs-toggle], nav button";
  const said = (element) =>
    `${wobrec.textOf(element)} ${element.getAttribute("aria-label") ?? ""} ${element.title ?? ""}`;
  // Such links are sent as writes by the site's own script.
  const SCRIPTED = "[data-method], [data-turbo-method], [data-confirm], [hx-post], [hx-delete], [download]";

  wobrec.links = () =>
    wobrec
      .everyElement()
      .filter((element) =>
        element.matches("a[href], area[href]") && !element.matches(SCRIPTED) && typeof element.href === "string"
      )
      .map((element) => [element.href, said(element)]);

  wobrec.menus = () =>
    wobrec
      .everyElement()
      .filter((element) =>
        element.matches(MENUS) && wobrec.isShown(element) && !element.matches("input, select, a[href]:not([href^='#'])")
      )
      .filter((element) => !(element.form && element.type === "submit"))
      .map((element) => [wobrec.describe(element), said(element)]);

  // An anti-forgery value for a field or header of this name.
  wobrec.freshToken = (name) => {
    const input = [...document.querySelectorAll("input")].find((each) => each.name === name);
    return input?.value ?? document.querySelector("meta[name*=csrf i][content]:not([name*=param])")?.content ?? null;
  };
})();
