"""JSON: lines, arrays, objects in a row and records nested in an envelope."""
