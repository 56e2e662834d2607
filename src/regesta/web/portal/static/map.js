// The map of a search's results. Its position is kept after the "#" of the page's address.

import { paint, spotsOf } from "./heat.js";
import { landLayer } from "./land.js";

const NEAR = 14; // pixels from a click
const OUTLIERS = 0.01; // of the hits on each side, which the first view may leave out

const element = document.querySelector(".map"), settings = element.dataset;
const status = document.querySelector(".map-box .status");
const areaLink = document.querySelector(".map-box .area");
const map = L.map(element, {
  minZoom: 1,
  maxZoom: settings.tiles ? 17 : 10,
  maxBounds: [[-85, -540], [85, 540]],
  zoomControl: false,
  scrollWheelZoom: false,
});
let heat, spots = [], cellSize, asking;

async function heatmapOf(bounds, signal) {
  const address = new URL(settings.heatmap, location);
  address.searchParams.set("bounds", boxOf(bounds));
  const reply = await fetch(address, { signal });
  if (!reply.ok) throw new Error(reply.statusText);
  return reply.json();
}

function boxOf(bounds) {
  const south = Math.max(bounds.getSouth(), -90), north = Math.min(bounds.getNorth(), 90);
  return [bounds.getWest(), south, bounds.getEast(), north].map((it) => +it.toFixed(5)).join();
}

function searchIn(bounds) {
  const address = new URL(areaLink.href);
  address.searchParams.set("box", boxOf(bounds));
  address.hash = location.hash;
  return address;
}

async function refresh() {
  const { lat, lng } = map.getCenter();
  history.replaceState(null, "", `#${map.getZoom()}/${lat.toFixed(4)}/${lng.toFixed(4)}`);
  areaLink.href = searchIn(map.getBounds());
  for (const link of document.querySelectorAll(".pager a, .menu a, .languages a")) {
    link.hash = location.hash;
  }
  const { signal } = (asking = new AbortController());
  try {
    const { cell, cells } = await heatmapOf(map.getBounds(), signal);
    [cellSize, spots] = [cell, spotsOf(map, cells)];
    heat?.remove();
    heat = paint(map, spots).addTo(map).bringToBack();
    status.textContent = cells.length ? "" : settings.empty;
  } catch {
    if (!signal.aborted) status.textContent = settings.failed;
  }
}

function offerResults({ containerPoint, latlng }) {
  const near = spots.filter(({ at }) => at.distanceTo(containerPoint) <= NEAR);
  if (!near.length) return;
  const bounds = around(near.map((it) => it.x), near.map((it) => it.latitude), cellSize);
  const link = Object.assign(document.createElement("a"), { href: searchIn(bounds) });
  link.textContent = settings.here;
  map.openPopup(link, latlng, { closeButton: false, autoPan: false });
}

function around(longitudes, latitudes, [width, height]) {
  return L.latLngBounds(
    [Math.min(...latitudes) - height / 2, Math.min(...longitudes) - width / 2],
    [Math.max(...latitudes) + height / 2, Math.max(...longitudes) + width / 2],
  );
}

// Each request is for a smaller area than the last, so that a town's collection opens on the town.
async function whereTheHitsAre() {
  let bounds = L.latLngBounds([-90, -180], [90, 180]);
  for (let look = 0; look < 3; look++) {
    const { cell, cells } = await heatmapOf(bounds).catch(() => ({ cells: [] }));
    if (!cells.length) break;
    bounds = around(bulk(cells, 0), bulk(cells, 1), cell);
    if (bounds.getEast() - bounds.getWest() > 8 * cell[0]) break;
  }
  return bounds;
}

function bulk(cells, axis) {
  const sorted = [...cells].sort((a, b) => a[axis] - b[axis]);
  const outliers = OUTLIERS * cells.reduce((sum, cell) => sum + cell[2], 0);
  return [sorted, [...sorted].reverse()].map((order) => {
    let passed = 0;
    return order.find((cell) => (passed += cell[2]) > outliers)[axis];
  });
}

function chosenArea() {
  const box = new URL(areaLink.href).searchParams.get("box");
  if (!box) return null;
  const [west, south, east, north] = box.split(",").map(Number);
  return L.latLngBounds([south, west], [north, east < west ? east + 360 : east]);
}

async function addBackground() {
  if (!settings.tiles) return (await landLayer(settings.land)).addTo(map);
  const attribution = Object.assign(document.createElement("p"), { textContent: settings.credit });
  const options = { attribution: attribution.innerHTML, referrerPolicy: "strict-origin" };
  return L.tileLayer(settings.tiles, options).addTo(map);
}

const area = chosenArea();
const place = location.hash.match(/^#(\d\d?)\/(-?\d+\.\d+)\/(-?\d+\.\d+)$/)?.slice(1).map(Number);
map.attributionControl.setPrefix(false);
L.control.zoom({ zoomInTitle: settings.zoomIn, zoomOutTitle: settings.zoomOut }).addTo(map);
addBackground();
if (place) map.setView(place.slice(1), place[0]);
else {
  const maxZoom = settings.tiles ? 14 : 7;
  map.fitBounds(area ?? (await whereTheHitsAre()), { maxZoom, padding: [16, 16] });
}
if (area) L.rectangle(area, { color: "#221f1b", weight: 1.5, fill: false, interactive: false }).addTo(map);
map.on({
  movestart: () => asking?.abort(),
  moveend: refresh,
  click: offerResults,
  focus: () => map.scrollWheelZoom.enable(), // until then, the wheel scrolls the page
  blur: () => map.scrollWheelZoom.disable(),
});
refresh();
