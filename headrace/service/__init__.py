"""The use cases. Routes, console pages and commands read a request, call one of these, and render the answer."""
