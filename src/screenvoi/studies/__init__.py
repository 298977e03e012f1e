"""What the user brought: the space of conditions, the screen, the response and the economics.

`study` has the Study and its parts, `settings` what a study file may say, and `loading` goes from
one to the other. `response` alone knows a result's range, direction and unit. `draft` writes a
study file from a results file. `widening` adds levels that nobody has listed, and `new_levels`
takes them in once they are named.
"""
