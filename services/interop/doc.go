// Package interop has only tests. They run the API and the recorder against Cyclone DDS and Fast DDS, through the
// small peers in testdata, and always inside network namespaces, since both stacks multicast on any interface.
package interop
