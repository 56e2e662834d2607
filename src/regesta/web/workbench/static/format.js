// Formatting of numbers and values.

export const number = (count) => count.toLocaleString("en");

export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Formats a share. It never rounds to 0% or 100%. */
export function percent(share) {
  return `${share > 0 && share < 1 ? Math.min(99, Math.max(1, Math.round(share * 100))) : share * 100}%`;
}

export function asText(value, longest = 600) {
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return text.length > longest ? `${text.slice(0, longest)}…` : text;
}

export const quoted = (text) => `"${text.replaceAll('"', '""')}"`;

export const fileName = (path) => path.split(/[/\\]/).pop();
