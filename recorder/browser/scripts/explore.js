// What an exploration may try on a page. Whether that is safe is decided from the markup, outside the browser.
(() => {
  if (wobrec.links) return;
  const { describe, everyElement, isShown } = wobrec;
  const MENUS =
    "[aria-haspopup]:not([aria-haspopup=false]), [aria-expanded=false], summary, [role=tab], [data-toggle], [data-bs-toggle], nav button";
  const OTHER_CONTROLS = "button, select, [role=button], th[aria-sort]";
  const SEARCH_BOX = "input[type=search], [role=searchbox], [role=search] input[type=text], input[name=q]";
  const PEER_LIMIT = 10;
  const shown = (selector) => everyElement().filter((element) => element.matches(selector) && isShown(element));
  const anchors = () =>
    everyElement().filter((element) => element.matches(":is(a, area)[href]") && typeof element.href === "string");
  const isInPostedForm = (element) => element.form?.getAttribute("method")?.toLowerCase() === "post";

  wobrec.links = () =>
    anchors().map((element) => ({
      url: element.href,
      markup: element.outerHTML,
      text: element.innerText.trim(),
      isShown: isShown(element),
    }));

  wobrec.linkTo = (url) => {
    const link = anchors().find((element) => element.href === url && isShown(element));
    return link ? describe(link) : null;
  };

  // Clicks the links to these addresses without following any, until the page's own script takes a click.
  // Returns that link's place in the list, or -1.
  wobrec.clickUntilTaken = (urls) => {
    const links = anchors().filter((element) => isShown(element));
    return urls.findIndex((url) => {
      const link = links.find((element) => element.href === url);
      if (!link) return false;
      let isTaken = true; // a script may stop the event before it gets to the window
      const stay = (event) => {
        isTaken = event.defaultPrevented;
        event.preventDefault();
      };
      addEventListener("click", stay);
      link.click();
      removeEventListener("click", stay);
      return isTaken;
    });
  };

  // Menus and tabs come first. A form's own buttons and lists are left to the form.
  wobrec.controls = () => {
    const menus = shown(MENUS).filter((element) => !element.matches("input, select"));
    const others = shown(OTHER_CONTROLS).filter((element) => !menus.includes(element) && !isInPostedForm(element));
    return [...menus, ...others]
      .filter((element) => !element.matches("a[href]:not([href^='#']), :disabled"))
      .filter((element) => !(element.form && element.type === "submit"))
      .filter((element) => !(element.localName === "select" && element.form?.querySelector("[type=submit], button")))
      .map((element) => ({
        element: describe(element),
        markup: element.outerHTML,
        isMenu: menus.includes(element),
        options: [...element.options ?? []].filter((option) => !option.selected).map((option) => option.value),
      }));
  };

  // A box outside any form often only filters a menu, so one in a form comes first.
  wobrec.searchBox = () => {
    const boxes = shown(SEARCH_BOX);
    const box = boxes.find((each) => each.form) ?? boxes[0];
    return box ? describe(box) : null;
  };

  // The elements that could have been chosen in this one's place, nearest first.
  wobrec.peersOf = (uid) => {
    const element = wobrec.elementOf(uid);
    const shapeOf = (each) => wobrec.shapeOf(wobrec.pathOf(each));
    const all = shown(element.localName).filter((each) => !each.disabled && shapeOf(each) === shapeOf(element));
    const distance = (each) => Math.abs(all.indexOf(each) - all.indexOf(element) - 0.1);
    const leadsAlike = (each) => each.href && !each.href.endsWith("#") && each.href === element.href;
    const others = all.filter((each) => each !== element && !leadsAlike(each));
    others.sort((one, other) => distance(one) - distance(other));
    // For a row's "Rename", the other rows' "Rename" come before the "Delete" that stands next to it.
    const kindOf = (each) => `${wobrec.nameOf(each, wobrec.roleOf(each))} ${wobrec.pathOf(each).split("/").at(-1)}`;
    const twins = others.filter((each) => kindOf(each) === kindOf(element));
    return [...new Set([...twins, ...others])].slice(0, PEER_LIMIT).map(describe);
  };

  // The value and label of a list's other options, nearest first to the one with this value.
  wobrec.optionsBeside = (uid, value) => {
    const options = [...wobrec.elementOf(uid).options ?? []].filter((option) => option.value && !option.disabled);
    const place = options.findIndex((option) => option.value === value);
    const distance = (option) => Math.abs(options.indexOf(option) - place - 0.1);
    const others = options.filter((option) => option.value !== value);
    return others.sort((one, other) => distance(one) - distance(other)).map((option) => [option.value, option.label]);
  };

  // The checkbox of an element's row, in a list of one or none.
  wobrec.checkboxesBeside = (uid) => {
    for (let row = wobrec.elementOf(uid); row; row = row.parentElement) {
      const boxes = [...row.querySelectorAll("input[type=checkbox]")].filter((box) => isShown(box));
      if (boxes.length) return boxes.length === 1 ? boxes.map(describe) : [];
    }
    return [];
  };

  wobrec.buttons = () => shown("button, [role=button], input[type=submit]").map(describe);
  wobrec.roomIn = (uid) => wobrec.elementOf(uid).maxLength ?? -1;

  // An anti-forgery value for a field or header of this name.
  wobrec.freshToken = (name) => {
    const input = [...document.querySelectorAll("input")].find((each) => each.name === name);
    return input?.value ?? document.querySelector("meta[name*=csrf i][content]:not([name*=param])")?.content ?? null;
  };
})();
