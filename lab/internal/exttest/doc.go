// Package exttest holds the tests of extension/ that need Go: its installation,
// its regression suite, and whatever takes two sessions. They are here because
// extension/ cannot import the server package.
package exttest
