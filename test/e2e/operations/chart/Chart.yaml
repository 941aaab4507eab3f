apiVersion: v2
name: objects
description: Installs the objects that its values list, in that order within each kind.
version: 1.0.0
