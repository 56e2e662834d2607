// Deep zoom: the page's picture, with IIIF tiles laid over it.

const TILE = 512; // pixels, shown at half that size to be sharp on any screen
const MARGIN = 16;
const LARGEST_AT_FIRST = 0.5; // as a power of two: a small picture is not blown up to fit

const element = document.querySelector(".viewer"), settings = element.dataset;
const picture = element.querySelector("img");

function tileLayer(width, height) {
  function createTile({ x, y, z }, done) {
    const scale = 2 ** (-z - 1), span = TILE * scale, left = x * span, top = y * span;
    const across = Math.min(span, width - left), down = Math.min(span, height - top);
    const tile = document.createElement("div"), image = tile.appendChild(new Image());
    const size = `${Math.ceil(across / scale)},${settings.version > 2 ? Math.ceil(down / scale) : ""}`;
    image.alt = "";
    image.style.width = `${(100 * across) / span}%`;
    image.style.height = `${(100 * down) / span}%`;
    image.onload = () => done(null, tile);
    image.onerror = (error) => done(error, tile);
    image.src = `${settings.service}/${left},${top},${across},${down}/${size}/0/default.jpg`;
    return tile;
  }
  const bounds = [[-height + 0.5, 0.5], [-0.5, width - 0.5]];
  const options = { tileSize: TILE / 2, bounds, minZoom: -20, maxNativeZoom: -1, pane: "markerPane" };
  return new (L.GridLayer.extend({ createTile }))(options);
}

function fullScreenControl() {
  const button = L.DomUtil.create("button", "leaflet-bar full");
  button.title = button.ariaLabel = settings.fullScreen;
  button.innerHTML = '<svg class="icon" aria-hidden="true"><use href="/portal/static/icons.svg#full"/></svg>';
  button.addEventListener("click", () => {
    if (document.fullscreenElement) document.exitFullscreen();
    else element.requestFullscreen();
  });
  L.DomEvent.disableClickPropagation(button);
  return Object.assign(L.control({ position: "topright" }), { onAdd: () => button });
}

function start() {
  const width = Number(settings.width ?? picture.naturalWidth);
  const height = Number(settings.height ?? picture.naturalHeight);
  const bounds = L.latLngBounds([-height, 0], [0, width]);
  element.setAttribute("role", "group");
  element.setAttribute("aria-label", settings.label);
  const map = L.map(element, {
    crs: L.CRS.Simple,
    zoomSnap: 0,
    maxZoom: 1.5,
    maxBounds: bounds,
    maxBoundsViscosity: 1,
    zoomControl: false,
    attributionControl: false,
    scrollWheelZoom: false,
  });

  function fit() {
    const room = map.getSize().subtract([2 * MARGIN, 2 * MARGIN]);
    const zoom = Math.min(Math.log2(Math.min(room.x / width, room.y / height)), LARGEST_AT_FIRST);
    const isWhole = map.getZoom() === undefined || map.getZoom() <= map.getMinZoom();
    map.options.minZoom = zoom;
    if (isWhole || map.getZoom() < zoom) map.setView(bounds.getCenter(), zoom, { animate: false });
    map.fire("zoomlevelschange");
  }

  map.on({
    resize: fit,
    // While the whole picture shows, a finger or the wheel scrolls the page.
    zoomend: () => map.dragging[map.getZoom() > map.getMinZoom() ? "enable" : "disable"](),
    focus: () => map.scrollWheelZoom.enable(),
    blur: () => map.scrollWheelZoom.disable(),
  });
  fit();
  L.imageOverlay(picture, bounds, { alt: picture.alt }).addTo(map);
  if (settings.service) tileLayer(width, height).addTo(map);
  L.control.zoom({ zoomInTitle: settings.zoomIn, zoomOutTitle: settings.zoomOut }).addTo(map);
  if (document.fullscreenEnabled) fullScreenControl().addTo(map);
}

if (picture.complete && picture.naturalWidth) start();
else picture.addEventListener("load", start, { once: true });
