"use strict";

/** Browsers refuse a script that rewrites the address more often. */
const REWRITE_PAUSE = 350;

/**
 * A page's state, kept in its address so that a link, a reload and Back all show the same.
 *
 * The fragment holds `name=value` pairs. One without pairs names an element, and is the value of `at`. Each control with
 * a `name` is a part of the state, and is always set from it.
 */
class Address {
  /** @param {(hasMoved: boolean) => void} show draws the state. It has moved if the reader followed a link or went back */
  constructor(show) {
    this.show = show;
    this.state = new URLSearchParams();
    this.controls = /** @type {HTMLInputElement[]} */ ([...document.querySelectorAll("input[name], select[name]")]);
    this.pause = 0;
  }

  /** @param {string} fragment */
  static parse(fragment) {
    const text = fragment.replace(/^#/, "");
    return new URLSearchParams(text === "" || text.includes("=") ? text : `at=${text}`);
  }

  /** @param {(changes: Record<string, string>) => Record<string, string>} [amend] adds what else a click or an input changes */
  start(amend = (changes) => changes) {
    for (const control of this.controls) {
      const value = () => (control.type === "checkbox" ? (control.checked ? "1" : "") : control.value);
      control.addEventListener("input", () => this.change(amend({ [control.name]: value() })));
    }
    addEventListener("click", (event) => {
      const link = event.target instanceof Element && event.target.closest("a[href^='#']");
      if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      this.go(amend(Object.fromEntries(Address.parse(link.hash))));
    });
    const read = () => {
      this.resume();
      this.state = Address.parse(location.hash);
      this.apply(true);
    };
    addEventListener("popstate", read);
    // A browser restores the controls of a page that it goes back to, after its scripts have run.
    addEventListener("pageshow", () => this.setControls());
    read();
  }

  /** @param {string} name */
  get(name) {
    return this.state.get(name) ?? "";
  }

  /**
   * Records what the page shows already. An empty value removes its name.
   * @param {Record<string, string>} changes
   */
  note(changes) {
    this.merge(changes);
    if (!this.pause) this.rewrite();
  }

  /** @param {Record<string, string>} changes */
  change(changes) {
    this.resume();
    this.note(changes);
    this.apply(false);
  }

  /**
   * A change that Back undoes.
   * @param {Record<string, string>} changes
   */
  go(changes) {
    this.rewrite();
    this.resume();
    this.merge(changes);
    history.pushState(null, "", this.fragment);
    this.apply(true);
  }

  get fragment() {
    return `#${this.state}`.replaceAll("%3A", ":").replaceAll("%2F", "/");
  }

  /** @param {Record<string, string>} changes */
  merge(changes) {
    for (const [name, value] of Object.entries(changes)) {
      if (value) this.state.set(name, value);
      else this.state.delete(name);
    }
  }

  rewrite() {
    this.resume();
    if (this.fragment === (location.hash || "#")) return;
    history.replaceState(null, "", this.fragment);
    this.pause = setTimeout(() => this.rewrite(), REWRITE_PAUSE);
  }

  resume() {
    clearTimeout(this.pause);
    this.pause = 0;
  }

  setControls() {
    for (const control of this.controls) {
      const value = this.get(control.name);
      if (control.type === "checkbox") control.checked = value !== "";
      else if (control.value !== value) control.value = value;
      // A list cannot show a value that it lacks, so the page must not apply one.
      if (control instanceof HTMLSelectElement && control.selectedIndex < 0) {
        control.value = "";
        this.state.delete(control.name);
      }
    }
  }

  /** @param {boolean} hasMoved */
  apply(hasMoved) {
    this.setControls();
    this.show(hasMoved);
    const target = document.getElementById(this.get("at"));
    history.scrollRestoration = target ? "manual" : "auto";
    if (!hasMoved || !target) return;
    if (target instanceof HTMLDetailsElement) target.open = true;
    target.scrollIntoView();
    // The keyboard goes on from there, as it does after any link within a page.
    const focused = target instanceof HTMLDetailsElement ? target.querySelector("summary") : target;
    if (focused === target) target.tabIndex = -1;
    focused?.focus({ preventScroll: true });
  }
}
