"""The Dataset page. `page` has its layout, `state` its session state, and the rest its views."""
