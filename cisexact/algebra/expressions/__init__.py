"""Users' text, read into syntax trees and evaluated without being run."""
