"""Everything with an effect. `activities.tasks` has one module for each kind of task."""
