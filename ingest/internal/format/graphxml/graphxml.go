// Package graphxml reads GraphML and GEXF, whose elements correspond closely.
package graphxml

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"github.com/surferrank/surfer/ingest/internal/format"
	"github.com/surferrank/surfer/ingest/internal/stream"
)

// The formats of this package.
var (
	GraphML = newFormat("graphml", "directed")
	GEXF    = newFormat("gexf", "undirected")
)

// An element has the attributes of a key, graph, node or edge in either format.
type element struct {
	ID          string    `xml:"id,attr"`
	Label       string    `xml:"label,attr"`
	Source      string    `xml:"source,attr"`
	Target      string    `xml:"target,attr"`
	Weight      string    `xml:"weight,attr"`
	Type        string    `xml:"type,attr"`
	Directed    string    `xml:"directed,attr"`
	For         string    `xml:"for,attr"`
	Name        string    `xml:"attr.name,attr"`
	Default     string    `xml:"default"`
	Data        []data    `xml:"data"`
	NestedGraph *struct{} `xml:"graph"`
	NestedNodes *struct{} `xml:"nodes"`
}

type data struct {
	Key   string `xml:"key,attr"`
	Value string `xml:",chardata"`
}

// getData returns the value of the first of the GraphML keys that the element has.
func (e *element) getData(keys []string) string {
	for _, key := range keys {
		if index := slices.IndexFunc(e.Data, func(d data) bool { return d.Key == key }); index >= 0 {
			return strings.TrimSpace(e.Data[index].Value)
		}
	}
	return ""
}

type reader struct {
	in                    *format.Input
	document              format.Document
	direction             string // of edges that state none
	graphCount            int
	labelKeys, weightKeys []string
	defaultWeight         string
}

func newFormat(root, defaultDirection string) format.Format {
	return format.Format{
		Name: root, Markup: true,
		Detect: format.DetectBy(func(source *stream.Source) bool {
			return source.HasRootElement(root) || format.HasExtension(source, "."+root)
		}),
		Read: func(in *format.Input, source *stream.Source) error {
			if !source.HasRootElement(root) {
				return fmt.Errorf("expected an XML document whose root element is %s", root)
			}
			r := reader{in: in, direction: defaultDirection}
			if err := source.ReadXML(r.readElement); err != nil {
				return err
			}
			return in.Emit(source, &r.document)
		},
	}
}

func (r *reader) readElement(decoder *xml.Decoder, start *xml.StartElement) error {
	name := start.Name.Local
	switch name {
	case "graph":
		for _, attribute := range start.Attr {
			if attribute.Name.Local == "edgedefault" || attribute.Name.Local == "defaultedgetype" {
				r.direction = attribute.Value
			}
		}
		r.graphCount++
	case "key", "node", "edge", "hyperedge":
	default:
		return nil
	}
	var e element
	if name != "graph" {
		if err := decoder.DecodeElement(&e, start); err != nil {
			return err
		}
	}
	switch {
	case r.graphCount > 1, name == "hyperedge", e.NestedGraph != nil, e.NestedNodes != nil:
		return fmt.Errorf("element %s: hyperedges, nested graphs and several graphs in one file are not supported", name)
	case name == "key" && e.For != "node" && strings.EqualFold(e.Name, "weight"):
		r.weightKeys, r.defaultWeight = append(r.weightKeys, e.ID), cmp.Or(strings.TrimSpace(e.Default), r.defaultWeight)
	case name == "key" && e.For != "edge" && (strings.EqualFold(e.Name, "name") || strings.EqualFold(e.Name, "label")):
		r.labelKeys = append(r.labelKeys, e.ID)
	case name == "node":
		r.document.SetLabel(r.document.AddNode(e.ID), cmp.Or(e.Label, e.getData(r.labelKeys)))
	case name == "edge":
		weight, err := r.in.ParseAttribute(cmp.Or(e.Weight, e.getData(r.weightKeys), r.defaultWeight))
		if err != nil {
			return err
		}
		direction := cmp.Or(e.Directed, e.Type, r.direction)
		r.document.AddEdge(r.document.AddNode(e.Source), r.document.AddNode(e.Target), weight, !slices.Contains([]string{"directed", "true", "1"}, direction))
	}
	return nil
}
