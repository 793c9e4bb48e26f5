"use strict";

/**
 * An element that the template always has.
 * @param {string} id
 */
function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * @param {string} selector
 * @param {ParentNode} [within]
 */
const everyOne = (selector, within = document) => /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)]);

/**
 * Strings become text nodes. Nothing on this page ever parses archive text as markup.
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * Places an element between two fractions of its track's width.
 * @param {HTMLElement} element
 * @param {number} left
 * @param {number} [right]
 */
function placed(element, left, right) {
  element.style.left = `${Math.max(left, 0) * 100}%`;
  if (right !== undefined) element.style.width = `${(Math.min(right, 1) - Math.max(left, 0)) * 100}%`;
  return element;
}

/**
 * @param {string} text in lower case
 * @param {string} query whose words may stand in any order
 */
const matchesQuery = (text, query) => query.toLowerCase().split(/\s+/).every((word) => text.includes(word));
