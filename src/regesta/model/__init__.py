"""The values that flow through the pipeline, and the seams between its parts."""
