"""Users' text is read into syntax trees and evaluated here, without being run. Start with `expression`."""
