// What a crawler may follow on a page.
(() => {
  if (wobrec.links) return;
  const MENUS =
    "[aria-haspopup]:not([aria-haspopup=false]), [aria-expanded=false], summary, [role=tab], [data-toggle], [data-bs-toggle], nav button";
  // What a control says of itself. One that is only an icon says it in a picture's name or in a class.
  const said = (element) => {
    const icons = [...element.querySelectorAll("img, svg, i")];
    const names = [element, ...icons].flatMap((each) =>
      ["aria-label", "title", "alt"].map((key) => each.getAttribute(key))
    );
    const classes = icons.map((icon) => icon.getAttribute("class"));
    return [wobrec.textOf(element), ...names, ...classes].filter(Boolean).join(" ");
  };
  // Attributes by which a site's script sends a control as a write or asks first: `data-method`, `hx-delete`...
  const ACTS = /-(method|confirm)(-|$)|^(data-)?hx-(post|put|patch|delete)$/;
  const acts = (element) =>
    element.getAttributeNames().some((name) => ACTS.test(name)) ||
    /\bconfirm\w*\(|\.submit\(/i.test(element.getAttribute("onclick") ?? "");

  wobrec.links = () =>
    wobrec
      .everyElement()
      .filter((element) =>
        element.matches(":is(a, area)[href]:not([download])") && !acts(element) && typeof element.href === "string"
      )
      .map((element) => [element.href, said(element), element.matches("[rel~=nofollow i]")]);

  wobrec.menus = () =>
    wobrec
      .everyElement()
      .filter((element) =>
        element.matches(MENUS) && wobrec.isShown(element) && !element.matches("input, select, a[href]:not([href^='#'])")
      )
      .filter((element) => !(element.form && element.type === "submit") && !acts(element))
      .map((element) => [wobrec.describe(element), said(element)]);

  // An anti-forgery value for a field or header of this name.
  wobrec.freshToken = (name) => {
    const input = [...document.querySelectorAll("input")].find((each) => each.name === name);
    return input?.value ?? document.querySelector("meta[name*=csrf i][content]:not([name*=param])")?.content ?? null;
  };
})();
